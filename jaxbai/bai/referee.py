"""One trial of the strongly-adaptive stage game, as a pure function."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.bai.budget import Terms, enforce
from jaxbai.bai.protocol import Adversary, Decision, Learner, Stage, View
from jaxbai.bai.rewards import Rewards
from jaxbai.bai.sampling.pool import Pool
from jaxbai.bai.sampling.request import Arm, Request, Sampling
from jaxbai.bai.seating import Queue, Seating
from jaxbai.core.checks import InputError
from jaxbai.core.compiling import settle
from jaxbai.core.draws import below, derive
from jaxbai.core.exact import Ratio
from jaxbai.core.records import record
from jaxbai.core.selection import count, highest, largest, positions, total
from jaxbai.core.shuffling import permuted
from jaxbai.core.turns import in_turn

STATUSES = ("ok", "no-arm-left", "stage-cap", "invalid", "sample-cap", "memory-cap")
OK, NO_ARM_LEFT, STAGE_CAP, INVALID, SAMPLE_CAP, MEMORY_CAP, RUNNING = range(7)
_PICK = 4  # the last of a stage's keys
RULES = (
    "A move broke the rules: the adversary asked for NaN, `select` asked for pulls that are not "
    "whole numbers from 0 to the design's `pulls`, or the learner broke another of its design's "
    "promises: `survivors`, `even` or `punctual`."
)


@record
class Game:
    """Everything that a trial needs, as made by `prepare`."""

    learner: Learner
    adversary: Adversary
    sampling: Sampling
    means: Any  # best first, padded past `num_arms`; its type is that of rewards
    rewards: Rewards
    support: ArrayLike  # [2]
    gap: Any
    num_arms: ArrayLike
    ranks: Any  # like `means` if tied arms share them, and else None
    terms: Terms
    pulls: Any  # its type is that of sample counts
    trim: Ratio | None  # None where nothing is trimmed
    constants: Any
    max_stages: ArrayLike
    max_samples: ArrayLike | None
    seats: ArrayLike | None  # the most arms in contention at a time, if the others wait
    widths: tuple[int, ...] = jax.tree.static()  # array sizes to move down as contention shrinks
    first_alone: bool = jax.tree.static()  # whether the first width serves stage 1 and no other
    pooled: bool = jax.tree.static()
    even: bool = jax.tree.static()
    punctual: bool = jax.tree.static()
    shuffle: bool = jax.tree.static()  # whether the learner's order must be hidden from it
    double: bool = jax.tree.static()  # whether it needs JAX's 64-bit types


class Outcome(NamedTuple):
    """The result of one trial."""

    rank: Array  # of the arm returned, from 1
    samples: Array  # drawn over all stages
    stages: Array
    corrupted: Array  # samples that the adversary replaced
    status: Array  # an index into STATUSES


class _Progress(NamedTuple):
    seating: Seating
    active: Array  # [K] bool
    touched: Array  # [K] bool
    shown: Array  # [K]
    pulls: Any  # [K] the samples behind `shown`, if they can differ
    kept: Any  # the sampling's
    state: Any  # the learner's
    size: Array  # of `active`
    outcome: Outcome  # so far; its rank is 0 until an arm is picked


def play(key: Array, game: Game) -> Outcome:
    """Play one trial. Batch it with `jax.vmap`, over keys or over stacked games.

    >>> from jaxbai import bai
    >>> game = bai.prepare(bai.Ladder(200), bai.RobustElimination(), bai.Optimistic(), 0.1)
    >>> int(jax.jit(play)(jax.random.key(0), game).rank)
    56
    """
    if game.double and jax.dtypes.canonicalize_dtype(float) != jnp.float64:
        raise InputError("This game needs 64-bit numbers. Play it in `with jax.enable_x64(True):`.")
    game = jax.tree.map(jnp.asarray, game)
    if isinstance(pool := game.sampling, Pool):
        # In a batch, every stage would copy every trial's pages.
        return in_turn(_play_on, lambda: pool.room(game.widths[0]))(key, game)
    return _play(key, game)[0]


def _play_on(pages: Any, key: Array, game: Game) -> tuple[Any, Outcome]:
    outcome, kept = _play(key, game, pages)
    return kept.pages, outcome


def _play(key: Array, game: Game, pages: Any = None) -> tuple[Outcome, Any]:
    queue, order_key, later = None, derive(key, 0), game.widths[1:]
    if game.seats is None:
        seating = Seating.of(game.means, order_key if game.shuffle else None)
        active = seating.rank <= game.num_arms
    else:
        turns = jnp.arange(game.means.size, dtype=jnp.int32)
        queue = Queue(permuted(order_key, turns, game.num_arms), game.num_arms, game.means)
        nobody = jnp.zeros(game.widths[0], bool)
        seating, active, _ = queue.admit(queue.empty(nobody.size), nobody, game.seats)
    progress = _start(game, seating, active)
    if pages is not None:
        pages = pages._replace(used=progress.kept.pages.used)
        progress = progress._replace(kept=progress.kept._replace(pages=pages))

    if game.first_alone:
        # Outside a loop, all that the first stage shares between trials is computed once.
        progress = _pick(key, game, _play_stage(key, game, progress))
    else:
        progress = _play_down_to(later[0] if later else 0, key, game, progress, queue)
    for width, narrower in zip(later, [*later[1:], 0], strict=False):
        progress = _play_down_to(narrower, key, game, _narrow(width, progress))

    outcome, anyone = progress.outcome, below(derive(key, 0, 1), game.num_arms) + 1
    rank = jnp.where(outcome.status == NO_ARM_LEFT, anyone, outcome.rank)
    shared = rank if game.ranks is None else game.ranks[rank - 1]
    return outcome._replace(rank=shared), progress.kept


def _start(game: Game, seating: Seating, active: Array) -> _Progress:
    unseen = jnp.full_like(seating.means, -jnp.inf)
    none, nothing = jnp.int32(0), jnp.zeros_like(game.pulls)
    pulls = jnp.full(active.shape, nothing)
    view = View(none, seating.hide(active), unseen, seating.labels, game.constants, pulls)
    return _Progress(
        seating,
        active,
        jnp.zeros_like(active),
        unseen,
        pulls if game.pooled or hasattr(game.learner, "select") else None,
        game.sampling.start(seating.means, nothing),
        game.learner.init(view),
        count(active),
        Outcome(none, nothing, none, nothing, jnp.int32(RUNNING)),
    )


def _narrow(width: int, progress: _Progress) -> _Progress:
    """Move the arms in contention to narrower arrays. This changes the speed and nothing else."""
    index = settle(positions(progress.active, width))
    narrowed = jax.tree.map(lambda x: x.at[index].get(mode="clip") if x.ndim else x, progress)
    lost = (progress.outcome.status == RUNNING) & (progress.size > width)  # a broken `survivors`
    return narrowed._replace(
        seating=narrowed.seating._replace(labels=narrowed.seating.rank - 1),
        active=jnp.arange(width) < progress.size,
        outcome=progress.outcome._replace(status=jnp.where(lost, INVALID, progress.outcome.status)),
    )


def _admit(queue: Queue, seats: Any, progress: _Progress) -> _Progress:
    """Give the seats of dropped arms to those that wait, unless the trial is over."""
    most = jnp.where(progress.outcome.status == RUNNING, seats, 0)
    seating, active, earlier = queue.admit(progress.seating, progress.active, most)

    def moved(values: Any, fresh: Any) -> Any:
        return None if values is None else jnp.where(earlier < 0, fresh, values[earlier])

    return progress._replace(
        seating=seating,
        active=active,
        touched=moved(progress.touched, False),
        shown=moved(progress.shown, -jnp.inf),
        pulls=moved(progress.pulls, 0),
        size=count(active),
    )


def _play_down_to(
    width: int, key: Array, game: Game, progress: _Progress, queue: Queue | None = None
) -> _Progress:
    def going(progress: _Progress) -> Array:
        if game.punctual:  # the same in every trial, so that a batch needs no masks
            return progress.outcome.stages < game.max_stages
        return (progress.outcome.status == RUNNING) & (progress.size > width)

    def step(progress: _Progress) -> _Progress:
        progress = _play_stage(key, game, progress)
        return progress if queue is None else _admit(queue, game.seats, progress)

    return _pick(key, game, lax.while_loop(going, step, progress))


def _pick(key: Array, game: Game, progress: _Progress) -> _Progress:
    """Once the trial is over, name the arm that it returns: at random, or at a cap the leader."""
    seating, outcome, among = progress.seating, progress.outcome, progress.active
    if game.pooled or game.max_samples is not None:
        capped = (outcome.status == SAMPLE_CAP) | (outcome.status == MEMORY_CAP)
        among &= ~capped | (progress.shown == largest(jnp.where(among, progress.shown, -jnp.inf)))
    pick = seating.draw_one(derive(key, outcome.stages, _PICK), among)
    rank = highest(jnp.where(pick, seating.rank, 0))
    rank = jnp.where((outcome.rank > 0) | (outcome.status == RUNNING), outcome.rank, rank)
    return progress._replace(outcome=outcome._replace(rank=rank))


def _play_stage(key: Array, game: Game, progress: _Progress) -> _Progress:
    """The learner asks, nature draws, the adversary edits, and the learner decides."""
    seating, active, touched, shown, behind, kept, state, size, outcome = progress
    rank, means, hide, reveal = seating.rank, seating.means, seating.hide, seating.reveal
    number = outcome.stages + 1
    select_key, nature_key, attack_key, update_key = (derive(key, number, i) for i in range(_PICK))

    def view(estimates: Array, pulls: Array) -> View:
        pulls = hide(jnp.where(active, pulls, 0))
        return View(number, hide(active), hide(estimates), seating.labels, game.constants, pulls)

    def decide(estimates: Array) -> tuple[Decision, Any]:
        (keep, stop), new_state = game.learner.update(update_key, view(estimates, after), state)
        check_decision(keep, stop, active)
        return Decision(reveal(keep) & active, jnp.asarray(stop, bool)), new_state

    def foresee(estimates: Array) -> Decision:
        keep, stop = decide(jnp.where(active, estimates, -jnp.inf))[0]
        pick = seating.draw_one(derive(key, number, _PICK), keep)
        return Decision(jnp.where(stop | (number >= game.max_stages), pick, keep), stop)

    if hasattr(game.learner, "select"):
        asked = game.learner.select(select_key, view(shown, behind), state)
        asked = jnp.where(active, reveal(_check_pulls(asked, active)), 0)
        whole = (asked == 0) | (asked == game.pulls) if game.even else asked == jnp.floor(asked)
        legal = count(~((asked >= 0) & (asked <= game.pulls) & whole)) == 0
        pulls = settle(jnp.where(legal, asked, 0).astype(game.pulls.dtype))
        samples = total(pulls)
    else:
        legal, pulls, samples = jnp.array(True), game.pulls, game.pulls * size

    before = behind if game.pooled else None
    after = behind + pulls if game.pooled else pulls
    usual = game.pulls if game.even else pulls  # one number is quicker to price than one an arm
    trimmed = _trimmed(game, after if game.pooled else usual)
    pulled, *per_arm = jnp.broadcast_arrays(active & (pulls > 0), pulls, trimmed)
    arms = Arm(means, rank - 1, rank, *per_arm)
    draw = game.sampling(Request(nature_key, game.rewards, arms, pulled, before, kept))
    stage = Stage(
        number=number,
        active=active,
        rank=rank,
        means=means,
        sigma=game.rewards.scale(rank - 1),
        support=jnp.asarray(game.support),
        gap=game.gap,
        pulls=pulls,
        trimmed=trimmed * (after > 0),
        budget=game.terms.epsilon.floor(samples),
        touched=touched,
        shown=shown,
        foresee=foresee,
        _draw=draw,
    )
    move = game.adversary(attack_key, stage)
    prices = game.sampling.prices(usual, trimmed, before, kept)
    coin_key = derive(nature_key, 0, 1)
    edit = enforce(coin_key, move, stage, game.terms, prices, game.num_arms, outcome.corrupted)
    edit = settle(edit)
    estimates, kept, fits = draw.corrupted(move, edit)
    estimates = settle(jnp.where(active, estimates, -jnp.inf) if game.pooled else estimates)
    (keep, stop), new_state = decide(estimates)

    size = count(keep)
    status = jnp.where(number >= game.max_stages, STAGE_CAP, RUNNING)
    status = jnp.where(stop, OK, status)
    if game.max_samples is not None:
        spent = (status == RUNNING) & (outcome.samples + samples >= game.max_samples)
        status = jnp.where(spent, SAMPLE_CAP, status)
    empty = size == 0
    if game.seats is not None:  # others may wait
        empty &= (status != RUNNING) | (highest(seating.labels + 1) >= game.num_arms)
    status = jnp.where(empty, NO_ARM_LEFT, status)
    if game.punctual:
        legal &= outcome.status == RUNNING
    replaced = jnp.maximum(edit.count, -edit.count).astype(samples.dtype)  # `abs` does not fuse
    played = Outcome(
        rank=outcome.rank,
        samples=outcome.samples + samples,
        stages=number,
        corrupted=outcome.corrupted + total(replaced),
        status=jnp.where(legal & edit.valid, status, INVALID).astype(jnp.int32),
    )
    if fits is not None:  # a stage whose samples cannot be kept is not played
        full = outcome._replace(status=jnp.int32(MEMORY_CAP))
        played, keep = jax.tree.map(
            lambda *both: jnp.where(fits, *both), (played, keep), (full, active)
        )
    behind = None if behind is None else after
    touched |= edit.count != 0
    return _Progress(seating, keep, touched, estimates, behind, kept, new_state, size, played)


def _trimmed(game: Game, pulls: Array) -> Array:
    if game.trim is None:
        return jnp.zeros_like(pulls)
    return jnp.minimum(game.trim.floor(pulls), jnp.maximum(pulls - 1, 0) >> 1)


def _check_pulls(asked: Any, active: Array) -> Array:
    if jnp.shape(asked) not in ((), (1,), active.shape):
        raise InputError(
            f"`select` must return one number or {active.size}; got shape {jnp.shape(asked)}."
        )
    return jnp.broadcast_to(asked, active.shape)


def check_decision(keep: Any, stop: Any, active: Array) -> None:
    """Refuse, while tracing, a decision of the wrong shape or type."""
    if jnp.shape(keep) != active.shape or jnp.result_type(keep) != jnp.bool_ or jnp.ndim(stop):
        raise InputError(
            f"A Decision needs a boolean mask of shape {active.shape} and one boolean; got "
            f"{jnp.result_type(keep)} of shape {jnp.shape(keep)}, and shape {jnp.shape(stop)}."
        )
