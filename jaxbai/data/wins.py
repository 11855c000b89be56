"""From counts of wins to preferences, with a stated treatment of pairs that never met."""

import dataclasses
from typing import NamedTuple

import numpy as np
import scipy  # whose parts load on first use

from jaxbai.core.checks import InputError, check_choice, listing
from jaxbai.dueling.arms import MAX_ARMS, Instance, instance

_RIDGE = 1e-3  # on the logarithms of the strengths, so that an arm that never lost has a finite one


class Wins(NamedTuple):
    """How often each arm beat each other."""

    counts: np.ndarray  # [K, K]; a tie is half a win for both
    names: list[str]
    account: str  # how it was read, in a sentence or two
    chances: bool = False  # whether the counts are chances, whose rounding is yet to be checked

    @property
    def unmet(self) -> np.ndarray:
        """[K, K] bool, the pairs that were never compared."""
        return (self.counts + self.counts.T == 0) & ~np.eye(len(self.names), dtype=bool)

    def among(self, arms: np.ndarray) -> "Wins":
        """The wins between these arms alone."""
        return self._replace(counts=self.counts[arms][:, arms], names=[self.names[i] for i in arms])

    def preferences(self, fill: str | None) -> np.ndarray:
        """Each pair's share of wins. `fill` says what a pair that never met gets."""
        unmet, played = self.unmet, self.counts + self.counts.T
        shares = np.divide(self.counts, played, out=np.full(played.shape, 0.5), where=played > 0)
        shares = self.counts if self.chances else shares
        if fill is not None:
            check_choice("fill", fill, ["bradley-terry"])
        if not unmet.any():
            return shares
        pairs, size = np.argwhere(np.triu(unmet)), len(self.names)
        if fill is None:
            named = listing((f"{self.names[i]} with {self.names[j]}" for i, j in pairs), 3, "; ")
            raise InputError(
                f"{len(pairs):,} of {size * (size - 1) // 2:,} pairs were never compared: {named}. "
                'Set fill = "bradley-terry" to estimate them from the other pairs.'
            )
        groups = scipy.sparse.csgraph.connected_components(~unmet)[1]
        if groups.any():
            apart = np.array(self.names, object)[groups == np.bincount(groups).argmin()]
            raise InputError(
                f"No chain of comparisons links {listing(apart)} to the other arms, so nothing can "
                "be filled in. Compare them, or leave them out."
            )
        scores = bradley_terry(self.counts)
        return np.where(unmet, scipy.special.expit(scores[:, None] - scores), shares)


def check_arms(source: object, size: int) -> None:
    """Refuse a number of arms before a table of their pairs is made."""
    if not 2 <= size <= MAX_ARMS:
        raise InputError(f"{source} has {size:,} arms, and duels take from 2 to {MAX_ARMS:,}.")


def bradley_terry(wins: np.ndarray) -> np.ndarray:
    """The likeliest logarithms of the strengths, by Newton's method from 0.

    >>> round(float(np.exp(-np.diff(bradley_terry(np.array([[0, 300], [100, 0]])))[0])), 3)
    3.0
    """
    played, scores = wins + wins.T, np.zeros(len(wins))
    for _ in range(500):
        chances = scipy.special.expit(scores[:, None] - scores)
        weights = played * chances * chances.T
        slope = (wins * chances.T - wins.T * chances).sum(1) - _RIDGE * scores
        # The constant term pins the scores' mean, on which no chance depends.
        step = np.linalg.solve(np.diag(weights.sum(1) + _RIDGE) - weights + weights.max(), slope)
        scores += step / max(np.abs(step).max(), 1)  # a longer step could overshoot
        if np.abs(step).max() < 1e-10:
            break
    return scores


@dataclasses.dataclass(frozen=True, kw_only=True)
class Compared:
    """Preferences from data. `fill` is for pairs that never met, `regret` for want of a winner."""

    fill: str | None = None
    regret: str = "condorcet"

    def read(self) -> Wins:
        raise NotImplementedError

    def build(self) -> Instance:
        wins = self.read()
        return instance(wins.preferences(self.fill), wins.names, self.regret)
