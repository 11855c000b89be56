"""A dueling learner on real comparisons."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxbai.core.checks import InputError, check_count
from jaxbai.data.battles import Battles
from jaxbai.dueling.arms import MAX_ARMS
from jaxbai.dueling.setup import checked_learner
from jaxbai.live import queueing
from jaxbai.live.experiment import Experiment

MAX_HORIZON = 10**7


class Duels(Experiment):
    """Finds the best of some real arms by comparing them in pairs, in at most `horizon` duels.

    A duel of an arm with itself teaches nothing. It counts towards the horizon, and is never asked.

    >>> test = Duels(["old", "new"], "rucb", horizon=1000, seed=0)
    >>> while not test.done:
    ...     test.tell([(left, right, "new") for left, right in test.ask(5)])
    >>> test.best
    'new'
    """

    GAME, MAX_ARMS = "dueling", MAX_ARMS

    def __init__(self, arms: Any, learner: Any, horizon: int, *, seed: int | None = None) -> None:
        self.horizon = check_count("horizon", horizon, 1, MAX_HORIZON)
        super().__init__(arms, learner, seed, horizon=self.horizon)
        checked_learner(self.learner)
        size = len(self.arms)
        self._wins = np.zeros((size, size))  # by seat
        self._waiting = np.zeros((2, 0), np.int64)  # each outcome's pair, and if its first arm won
        with jax.enable_x64(True):
            self._progress = queueing.begin(self.learner, self._key, size, np.int64(self.horizon))
        self.replay([])

    @property
    def time(self) -> int:
        """The duels that the learner has played, those of an arm with itself included."""
        return int(self._progress.time)

    @property
    def done(self) -> bool:
        return self.time == self.horizon

    @property
    def best(self) -> str | None:
        """Once it is done, the arm that it played the most."""
        plays = np.asarray(self._progress.plays)
        return self.arms[self._order[plays.argmax()]] if self.done else None

    def ask(self, count: int = 1) -> list[tuple[str, str]]:
        """Up to `count` pairs to compare, with their order and sides random. It changes nothing."""
        _, used, lengths = self._play(check_count("count", count, 1, MAX_HORIZON))
        wanted = np.maximum(used - lengths, 0)
        pairs = self._order[np.argwhere(wanted).repeat(wanted[wanted > 0], axis=0)]
        lots = self._lots(3 * len(self._log) + 3, len(pairs))
        pairs = np.where(lots[:, None] % 2, pairs, pairs[:, ::-1])[lots.argsort()]
        return [(self.arms[left], self.arms[right]) for left, right in pairs.tolist()]

    def tell(self, outcomes: Iterable[Any] | pd.DataFrame | Path | str | Battles) -> None:
        """Give outcomes as (arm, arm, winner), with None for a tie, or as a log of battles.

        They need not be the ones asked for. If any is refused, none is taken.
        """
        if isinstance(outcomes, pd.DataFrame | Path | str | Battles):
            battles = outcomes if isinstance(outcomes, Battles) else Battles(outcomes)
            log = battles.log()
            log = log._replace(count=log.count * ~(battles.drops_ties() & (log.won == 0.5)))
            check_count("The number of outcomes", log.count.sum(), 0, MAX_HORIZON)
            places = np.array([self._place(name) for name in log.names])
            columns = (places[log.left], places[log.right], log.won)
            repeated = (column.repeat(log.count.astype(int)).tolist() for column in columns)
            entries = list(map(list, zip(*repeated, strict=True)))
        else:
            entries = [self._entry(number, outcome) for number, outcome in enumerate(outcomes, 1)]
        # A batch may be sorted by its winners, which a learner would take for a trend.
        order = self._lots(3 * len(self._log) + 4, len(entries)).argsort()
        self.replay([entries[i] for i in order])

    def table(self) -> pd.DataFrame:
        """How often the learner played each arm, and its real duels and wins, most played first."""
        wins, plays = self._wins, np.asarray(self._progress.plays)
        columns = {"plays": plays, "duels": (wins + wins.T).sum(1).astype(int), "wins": wins.sum(1)}
        table = pd.DataFrame({"arm": [self.arms[arm] for arm in self._order]} | columns)
        return table.sort_values("plays", ascending=False, kind="stable", ignore_index=True)

    def replay(self, log: list[list[Any]]) -> None:
        size, rows = len(self.arms), np.array(log, float).reshape(len(log), 3)
        if not (np.isin(rows[:, :2], range(size)).all() and np.isin(rows[:, 2], (0, 0.5, 1)).all()):
            raise InputError("The log holds an entry that is not two arms and an outcome.")
        left, right = self._order.argsort()[rows[:, :2].T.astype(int)]
        won, real = rows[:, 2], left != right
        np.add.at(self._wins, (left, right), won * real)
        np.add.at(self._wins, (right, left), (1 - won) * real)
        # A learner takes no ties, so a coin settles each.
        coins = np.random.PCG64([self.seed, 2]).advance(len(self._log)).random_raw(len(log)) % 2
        first_won = np.where(won == 0.5, coins == 1, won == 1) ^ (left > right)
        pairs = np.minimum(left, right) * size + np.maximum(left, right)
        waiting = np.hstack([self._waiting, np.array([pairs, first_won])[:, real]])
        self._waiting = waiting[:, waiting[0].argsort(kind="stable")]
        self._log += log

        self._progress, used, _ = self._play(0)
        pairs = self._waiting[0]
        place = np.arange(pairs.size) - pairs.searchsorted(pairs)
        self._waiting = self._waiting[:, place >= used.ravel()[pairs]]

    def reached(self) -> int:
        return self.time

    def __repr__(self) -> str:
        return f"<Duels: {len(self._log):,} outcomes, at duel {self.time:,} of {self.horizon:,}>"

    def _entry(self, number: int, outcome: Any) -> list[Any]:
        if not isinstance(outcome, tuple | list) or len(outcome) != 3:
            raise InputError(f"Outcome {number} must be (arm, arm, winner); got {outcome!r:.200}.")
        left, right, winner = outcome
        if winner is not None and str(winner) not in (str(left), str(right)):
            raise InputError(
                f"The winner of outcome {number} must be {left!r}, {right!r} or, for a tie, None; "
                f"got {winner!r}."
            )
        won = 0.5 if winner is None else float(str(winner) == str(left))
        return [self._place(left), self._place(right), won]

    def _play(self, guesses: int) -> tuple[queueing.Progress, np.ndarray, np.ndarray]:
        """The progress, and by pair the duels played and the outcomes that were waiting."""
        (pairs, won), wins = self._waiting, self._wins
        lengths = np.bincount(pairs, minlength=wins.size).reshape(wins.shape)
        room = 2**12 if won.size <= 2**12 else 16 ** ((won.size.bit_length() + 3) // 4)
        queues = queueing.Queues(
            np.pad(won, (0, room - won.size)).astype(bool),  # few sizes, so few compilations
            lengths.cumsum().reshape(wins.shape) - lengths,
            lengths,
            (wins + 1) / (wins + wins.T + 2),
        )
        with jax.enable_x64(True):
            progress, used, legal = queueing.play(
                self.learner,
                self._key,
                np.int64(self.horizon),
                jax.tree.map(np.asarray, self._progress),
                queues,
                np.int64(guesses),
            )
        if not legal:
            raise InputError("The learner's `select` named an arm that does not exist.")
        return progress, np.asarray(used), lengths
