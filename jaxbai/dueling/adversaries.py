"""The scripted adversaries. Each attacks from duel `start` to duel `until`, or to the horizon."""

import dataclasses
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_count, check_number
from jaxbai.core.records import record
from jaxbai.dueling.arms import Instance
from jaxbai.dueling.protocol import FOREVER, Rule, View

MAX_HORIZON = 10**15


def reversing(preferences: Any) -> Any:
    """The least chances of a flip that make every pair's outcomes follow 1 - P.

    >>> reversing(np.array([[0.5, 0.625], [0.375, 0.5]])).tolist()
    [[0.0, 0.4], [0.0, 0.0]]
    """
    return (2 * preferences - 1).clip(0) / preferences.clip(0.5)


@record
class Script:
    """A table of chances, and when to use it. All scripted adversaries compile to this one."""

    flip: Any  # [K, K]
    start: float
    until: float
    sparing: bool = False  # leave out the pairs that the learner will not play
    slack: float = 0.0  # if positive, leave out the arms that trail by this share of duels

    def __call__(self, key: Array, view: View) -> Rule:
        pairs, foreseen = view.forecast
        lead, played = view.wins - view.wins.T, view.wins + view.wins.T
        close = lead >= -1 - self.slack * played
        flip = self.flip * (pairs | ~jnp.asarray(self.sparing)) * (close | (self.slack == 0))
        duels = jnp.minimum(self.until - view.time + 1, jnp.where(self.sparing, foreseen, FOREVER))
        duels = jnp.minimum(duels, jnp.where(self.slack > 0, 1 + self.slack * view.time, FOREVER))
        early, late = view.time < self.start, view.time > self.until
        duels = jnp.where(early, self.start - view.time, jnp.where(late, FOREVER, duels))
        return Rule(jnp.where(early | late, 0, flip), duels)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Timed:
    start: int = 1
    until: int | None = None

    def _script(self, flip: np.ndarray, sparing: bool = False, slack: float = 0.0) -> Script:
        start = check_count("start", self.start, 1, MAX_HORIZON)
        until = MAX_HORIZON if self.until is None else self.until
        until = check_count("until", until, start - 1, MAX_HORIZON)
        return Script(flip, float(start), float(until), sparing, slack)


def _pairs_of(instance: Instance, arm: int) -> np.ndarray:
    mine = np.arange(len(instance.gaps)) == arm
    return mine[:, None] | mine


@record
class NoAdversary:
    """Flips nothing."""

    name: ClassVar[str] = "none"

    def script(self, instance: Instance) -> Script:
        return _Timed(until=0)._script(np.zeros_like(instance.preferences))


@record
class Reversal(_Timed):
    """Makes every pair's outcomes follow 1 - P, as in the paper's lower bound (Section 5)."""

    def script(self, instance: Instance) -> Script:
        return self._script(reversing(instance.preferences))


@record
class Foil(_Timed):
    """Appendix C's attacks: reverses only the pairs that the learner may be about to play.

    It stops once Interleaved Filter or Beat-the-Mean has settled, and skips the self-duels of RUCB
    and RMED. Against a learner that it cannot predict, it is `Reversal`.
    """

    def script(self, instance: Instance) -> Script:
        return self._script(reversing(instance.preferences), sparing=True)


@record
class AgainstWinner(_Timed):
    """Reverses the winner's pairs and no others."""

    def script(self, instance: Instance) -> Script:
        return self._script(reversing(instance.preferences) * _pairs_of(instance, instance.winner))


@record
class OutsideWinner(_Timed):
    """Reverses every pair but the winner's, so that C_1 stays 0."""

    def script(self, instance: Instance) -> Script:
        return self._script(reversing(instance.preferences) * ~_pairs_of(instance, instance.winner))


@record
class RandomFlips(_Timed):
    """Flips each outcome with the chance `rate`."""

    rate: float = 0.1

    def script(self, instance: Instance) -> Script:
        rate = check_number("rate", self.rate, 0, 1)
        return self._script(np.full_like(instance.preferences, rate))


@record
class Favour(_Timed):
    """Makes `arm`, the worst by default, seem to beat every other with chance 1/2 + `margin`."""

    arm: int | str | None = None
    margin: float = 0.1

    def script(self, instance: Instance) -> Script:
        arm = int(instance.gaps.argmax()) if self.arm is None else instance.find(self.arm)
        allowed = 0.5 - check_number("margin", self.margin, 0, 0.5)
        losses, flip = instance.preferences[:, arm], np.zeros_like(instance.preferences)
        np.divide(losses - allowed, losses, out=flip[:, arm], where=losses > allowed)
        return self._script(flip)


@record
class Anchor(_Timed):
    """Keeps `arm`, the runner-up by default, as WIWR's anchor, with as few flips as it can.

    It flips the wins of an arm that is truly better, and only while that arm trails by less than
    the share `slack` of their duels. It looks again when the time has grown by that share.
    """

    arm: int | str | None = None
    slack: float = 0.01

    def script(self, instance: Instance) -> Script:
        arm = instance.runner_up if self.arm is None else instance.find(self.arm)
        flip = np.zeros_like(instance.preferences)
        flip[:, arm] = instance.preferences[:, arm] >= 0.5
        return self._script(flip, slack=check_number("slack", self.slack, 1e-4, 1))
