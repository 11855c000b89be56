"""A best-arm learner on real rewards."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from jax import Array

from jaxbai.bai.arms import MAX_ARMS, numbers
from jaxbai.bai.estimators import trimmed_count
from jaxbai.bai.protocol import View
from jaxbai.bai.referee import RULES, check_decision
from jaxbai.core.checks import InputError
from jaxbai.core.draws import derive
from jaxbai.data.rewards import Table
from jaxbai.live import assumptions
from jaxbai.live.experiment import Experiment

_LARGEST = 1e30  # of a reward, so that sums of corrupted ones stay finite


class BestArm(Experiment):
    """Finds the best of some real arms, of whose rewards a share `epsilon` may be corrupted.

    `gap` is the least lead of the best arm that matters. Give the rewards' `bounds`, or if they are
    symmetric about their means, their standard deviation `sigma`.

    >>> from jaxbai import bai
    >>> test = BestArm(["old", "new"], bai.SequentialHalving(4), gap=0.5, bounds=(0, 1))
    >>> test.ask()
    {'old': 2, 'new': 2}
    >>> test.tell({"old": [0, 1], "new": [1, 1]})
    >>> test.done, test.best
    (True, 'new')
    """

    GAME, MAX_ARMS = "best-arm", MAX_ARMS

    def __init__(
        self,
        arms: Any,
        learner: Any,
        epsilon: float = 0,
        *,
        gap: float,
        sigma: float | None = None,
        bounds: tuple[float, float] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(arms, learner, seed, epsilon=epsilon, gap=gap, sigma=sigma, bounds=bounds)
        size = len(self.arms)
        self._design = assumptions.design_for(self.learner, size, **self._settings)
        self.stage, self.status = 0, "running"
        self.best: str | None = None
        self._active, self._estimates = np.zeros(size, bool), np.full(size, -np.inf)
        self._called = 0  # the arms that have had a seat, in the learner's order
        self._admit()
        self._behind, self._told = np.zeros((2, size), np.int64)
        self._samples: dict[int, list[np.ndarray]] = {}  # those that the next estimates rest on
        with jax.enable_x64(True):
            self._state = _init(self.learner, self._view())
        self._begin()
        self._go_on()

    @property
    def done(self) -> bool:
        return self.status != "running"

    def ask(self) -> dict[str, int]:
        """The pulls of each arm that this stage still needs. It changes nothing."""
        return {self.arms[arm]: int(self._owed[arm]) for arm in np.flatnonzero(self._owed)}

    def tell(self, rewards: Mapping[Any, Any] | pd.DataFrame | Path | str | Table) -> None:
        """Give some or all of the rewards asked for: a list for each arm, or a table of them.

        If any is refused, none is taken.
        """
        if not isinstance(rewards, Mapping):
            rewards = (rewards if isinstance(rewards, Table) else Table(rewards)).observations()
        checked = {self._place(arm): self._checked(arm, given) for arm, given in rewards.items()}
        if len(checked) < len(rewards):
            raise InputError("One arm is given twice, by its number and as text. Keep one.")
        for arm, values in checked.items():
            if values.size:
                self._log.append([arm, values.tolist()])
                self._samples.setdefault(arm, []).append(values)
                self._owed[arm] -= values.size
                self._told[arm] += values.size
        self._go_on()

    def table(self) -> pd.DataFrame:
        """Each arm's samples so far, its latest estimate, and whether it is in contention."""
        estimates = np.where(self._estimates > -np.inf, self._estimates, np.nan)
        left = self._active | (self._order.argsort() >= self._called) & (not self.done)
        columns = {"samples": self._told, "estimate": estimates, "in_contention": left}
        return pd.DataFrame({"arm": self.arms} | columns, copy=True)

    def replay(self, log: list[list[Any]]) -> None:
        for arm, values in log:
            self.tell({self.arms[arm]: values})

    def __repr__(self) -> str:
        return f"<BestArm: stage {self.stage}, {self._told.sum():,} samples, {self.status}>"

    def _checked(self, arm: Any, given: Any) -> np.ndarray:
        values = numbers(f"The rewards of {arm!r}", [given] if np.isscalar(given) else given)
        if values.size > (owed := self._owed[self._place(arm)]):
            raise InputError(
                f"{arm!r} was given {values.size:,} rewards, but {owed:,} are asked for"
                + (": the experiment is over." if self.done else ". Give the rest when they are.")
            )
        bounds = self._settings["bounds"]
        low, high = (-_LARGEST, _LARGEST) if bounds is None else bounds
        for bad in np.flatnonzero(~((low <= values) & (values <= high)))[:1]:
            raise InputError(
                f"Reward {bad + 1} of {arm!r} is {values[bad]:g}, and must be from {low:g} to "
                f"{high:g}. Correct it, or pull the arm again."
            )
        if bounds is None and self._design.trim and self._design.ordered != 0 and _binary(values):
            raise InputError(
                f"The rewards of {arm!r} are all 0 or 1, which a trimmed mean cannot put in order. "
                "Start an experiment with bounds=(0, 1) in place of sigma."
            )
        return values

    def _view(self) -> View:
        """What the learner sees, in its own order of the arms."""
        shown = self._active | (not self._design.pooled)
        estimates = np.where(shown & (self._behind > 0), self._estimates, -np.inf)
        seen: Any = [
            row[self._order] for row in (self._active, estimates, self._behind * self._active)
        ]
        labels: Any = np.arange(len(self.arms), dtype=np.int32)
        return View(np.int32(self.stage), *seen[:2], labels, self._design.constants, seen[2])  # type: ignore[arg-type, call-arg]

    def reached(self) -> int:
        return self.stage

    def _admit(self) -> None:
        free = (self._design.seats or len(self.arms)) - self._active.sum()
        self._active[self._order[self._called : self._called + free]] = True
        self._called += free

    def _begin(self) -> None:
        self.stage += 1
        asked: Any = self._design.pulls
        if hasattr(self.learner, "select"):
            with jax.enable_x64(True):
                seated = _select(self.learner, self._key, self._view(), self._state)
            asked = np.broadcast_to(seated, self._active.shape)[self._order.argsort()]
        asked = np.where(self._active, asked, 0)
        if not np.all((asked >= 0) & (asked <= self._design.pulls) & (asked % 1 == 0)):
            raise InputError(RULES)
        self._owed, self._pulls = asked.astype(np.int64), asked.astype(np.int64)

    def _go_on(self) -> None:
        """Close each stage that has all its rewards, and begin the next."""
        design = self._design
        while not (self.done or self._owed.any()):
            for arm in np.flatnonzero(self._pulls).tolist():
                self._samples[arm] = [samples := np.concatenate(self._samples[arm])]
                self._estimates[arm] = _estimate(samples, design.trim, design.groups)
            self._behind = self._behind * design.pooled + self._pulls
            self._samples = self._samples if design.pooled else {}
            with jax.enable_x64(True):
                (keep, stop), self._state = _update(
                    self.learner, self._key, self._view(), self._state
                )
            self._active = self._active & np.asarray(keep)[self._order.argsort()]
            left = np.flatnonzero(self._active)
            capped = self.stage >= design.max_stages
            spent = self._told.sum() >= (design.max_samples or np.inf)
            if not left.size and (stop or capped or spent or self._called >= len(self.arms)):
                self.status = "no-arm-left"
            elif stop:
                self.status, self.best = "ok", self.arms[left[self._lots(1, left.size).argmax()]]
            elif capped or spent:
                self.status = "stage-cap" if capped else "sample-cap"
                self.best = self.arms[left[self._estimates[left].argmax()]]
            else:
                self._admit()
                self._begin()


def _binary(values: np.ndarray) -> bool:
    return values.size >= 8 and set(np.unique(values)) == {0, 1}


def _estimate(samples: np.ndarray, trim: float, groups: int) -> float:
    if groups > 1:
        return float(
            np.median([samples[g::groups].mean() for g in range(min(groups, samples.size))])
        )
    trimmed = trimmed_count(samples.size, trim)
    return float(np.sort(samples)[trimmed : samples.size - trimmed].mean())


def _key_for(words: Array, view: View, purpose: int) -> Array:
    return derive(jax.random.wrap_key_data(words, impl="threefry2x32"), view.stage, purpose)


@jax.jit
def _init(learner: Any, view: View) -> Any:
    return learner.init(view)


@jax.jit
def _select(learner: Any, words: Array, view: View, state: Any) -> Array:
    return learner.select(_key_for(words, view, 0), view, state)


@jax.jit
def _update(learner: Any, words: Array, view: View, state: Any) -> Any:
    (keep, stop), state = learner.update(_key_for(words, view, 1), view, state)
    check_decision(keep, stop, view.active)
    return (keep, stop), state
