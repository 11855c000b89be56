"""What learners and adversaries are told, and what they answer. `K` is the number of arms."""

import dataclasses
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbai.core import selection


class Reading(NamedTuple):
    """How an estimator sees the arms, once it has many samples."""

    leads: np.ndarray  # [K - 1] of each rank over the best-looking arm of a worse rank
    spread: float  # √n times its standard error, on the noisiest arm


class Problem(NamedTuple):
    """What a learner knows before the game, as plain Python values."""

    num_arms: int
    epsilon: Fraction
    sigma: float  # the largest standard deviation of a reward
    gap: float  # the least difference between two means that differ
    gaps: np.ndarray  # [K - 1] the mean of each rank less the next; 0 in a tie, but never the first
    low: float  # the least reward; where there is none, the least mean less three sigma
    high: float  # likewise
    bounded: bool  # whether every clean reward lies from `low` to `high`
    homoscedastic: bool  # whether the rewards are Gaussian with one sigma, as in the paper
    reading: Callable[[float], Reading]  # of the mean with this trim
    steepness: Callable[[float], float]  # 1 / the least density this near a median, in quantiles


class Design(NamedTuple):
    """How a learner will sample, worked out on the host where arithmetic is exact."""

    pulls: int  # per arm and stage; for a learner with `select`, the most that it may ask for
    trim: float = 0.49  # the share of samples dropped at each end: 0 is the mean, 0.5 the median
    constants: Any = ()  # any pytree of numbers, handed back as `view.constants`
    max_stages: int = 10_000  # a trial that gets this far ends with the status "stage-cap"
    tolerance: float = math.inf  # the least difference of estimates that matters, if below the gap
    survivors: int | None = None  # the most arms kept after stage 1; see `order_free` in the docs
    guarantee: int | None = None  # the worst rank that the learner promises, for plots
    failure: float | None = None  # the chance that its own coins break that promise
    groups: int = 1  # more than one: the median of that many means, in place of a trimmed mean
    ordered: int | None = None  # the ranks that the estimator must place rightly; None is all
    pooled: bool = False  # whether estimates rest on every stage so far, not on the last alone
    memory: int | None = None  # the most samples kept for a pooled trimmed mean; then "memory-cap"
    max_samples: int | None = None  # a trial that has drawn this many ends with "sample-cap"
    horizon: int | None = None  # the samples that it expects to draw, if not `pulls` of each arm
    shrinks: bool = False  # whether most stages have few arms in contention; see `order_free`
    punctual: bool = False  # whether it always stops in stage `max_stages`, and never before
    even: bool = False  # whether `select` gives each arm `pulls` or nothing
    random_order: bool = False  # whether each pull's arm is drawn at random, past predicting
    warm_up: tuple[int, float] | None = None  # stage 1's pulls, and the lag at which it drops arms
    seats: int | None = None  # the most arms in contention at a time; the others wait their turn


class View(NamedTuple):
    """What a learner sees. The arms come in a secret order that is fixed for the trial."""

    stage: Array  # from 1; 0 in `init`
    active: Array  # [K] bool, the arms in contention
    estimates: Array  # [K] -inf for an arm with no samples behind its estimate
    labels: Array  # [K] int32, a number that stays with the arm
    constants: Any
    pulls: Array  # [K] the samples behind each estimate

    @property
    def size(self) -> Array:
        """The number of arms in contention."""
        return selection.count(self.active)

    def top(
        self, key: Array, number: ArrayLike, among: Array | None = None, by: Array | None = None
    ) -> Array:
        """Mask of the `number` arms in contention with the highest estimates, ties at random.

        `among` narrows the choice to a mask, and `by` ranks by other scores.
        """
        among = self.active if among is None else self.active & among
        return selection.top(key, self.estimates if by is None else by, number, among, self.labels)

    def some(self, key: Array, number: ArrayLike, among: Array) -> Array:
        """Mask of `number` random arms in contention, from among a mask."""
        return selection.some(key, number, self.active & among, self.labels)


class Decision(NamedTuple):
    """The arms that stay in contention. Stopping returns one of them, chosen at random."""

    keep: Array  # [K] bool
    stop: ArrayLike


class Learner(Protocol):
    """A learner. It may also have `select(key, view, state)`, which returns a stage's pulls."""

    def design(self, problem: Problem) -> Design: ...

    def init(self, view: View) -> Any: ...

    def update(self, key: Array, view: View, state: Any) -> tuple[Decision, Any]: ...


class Plan(NamedTuple):
    """Replace `count` of each arm's lowest samples by `value`; a negative count, its highest."""

    count: ArrayLike  # type: ignore[assignment]  # [K] integer
    value: ArrayLike  # [K]
    worst_first: ArrayLike = False  # the order in which arms are served while the budget lasts


class Takeover(NamedTuple):
    """Throw arms' estimates above or below all others, for floor(αn) + 1 samples each.

    Among arms thrown the same way, the worse one looks better.
    """

    arms: ArrayLike  # [K] bool
    up: ArrayLike  # [K] bool
    worst_first: ArrayLike = False


class Forgery(NamedTuple):
    """Set arms' estimates exactly, for n - floor(αn) samples each."""

    arms: ArrayLike  # [K] bool
    estimate: ArrayLike  # [K]
    worst_first: ArrayLike = False


class Contamination(NamedTuple):
    """A weaker move: the referee tosses a coin for each sample, and replaces it with chance ε."""

    value: ArrayLike  # [K]


class Commitment(NamedTuple):
    """A weaker move: replace rewards before they are pulled, from one budget for the whole game.

    Each pull tampered with costs one, and the budget is spent from the first pull on.
    """

    value: ArrayLike  # [K]
    total: ArrayLike | None = None  # None: ε times the learner's horizon


Blind = Contamination | Commitment  # these hit samples whatever their values
Move = Plan | Takeover | Forgery | Contamination | Commitment


class Draw(Protocol):
    """Nature's move, drawn as far as somebody looks at it."""

    @property
    def samples(self) -> Array: ...

    @property
    def estimates(self) -> Array: ...


@dataclasses.dataclass(frozen=True)
class Stage:
    """What an adversary sees: everything, with the arms best first."""

    number: Array  # from 1
    active: Array  # [K] bool, the arms in contention
    rank: Array  # [K] int32, from 1
    means: Array  # [K]
    sigma: Array  # one standard deviation, or [K] if the arms differ
    support: Array  # [2] the least and the greatest clean reward, which may be infinite
    gap: Array  # the least difference between two means that differ
    pulls: Array  # per arm in contention: one number, or [K] if the learner has `select`
    trimmed: Array  # samples dropped at each end, shaped like `pulls`
    budget: Array  # samples that may be replaced in this stage
    touched: Array  # [K] bool, corrupted in an earlier stage
    shown: Array  # [K] the estimates that the learner got in the stage before
    foresee: Callable[[Array], Decision]  # what the learner's own coins make of [K] estimates
    _draw: Draw

    @property
    def estimates(self) -> Array:
        """[K] what the learner will get if nothing is corrupted."""
        return self._draw.estimates

    @property
    def samples(self) -> Array:
        """[K, n] each arm's clean samples, ascending, padded with +inf past its own pulls."""
        return self._draw.samples


class Adversary(Protocol):
    """An adversary: a function, or a record that can be called."""

    def __call__(self, key: Array, stage: Stage, /) -> Move: ...
