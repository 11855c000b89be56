"""Preferences from a log with one battle in each row."""

import dataclasses
import re
from typing import Any, NamedTuple

import numpy as np

from jaxbai.core.checks import InputError, check_choice, checked_fields, listing
from jaxbai.data.columns import Column, all_names, arms_in, find, take
from jaxbai.data.tables import Sheet, key, read_table
from jaxbai.data.wins import Compared, Wins, check_arms

USUAL = {
    "left": ("left model_a", "arm_a player_a item_a option_a a first home player_1 model_1"),
    "right": ("right model_b", "arm_b player_b item_b option_b b second away player_2 model_2"),
    "winner": ("winner", "result outcome preferred choice"),
    "loser": ("loser",),
    "count": ("count",),
}
_FLAGS = ("winner_model_a", "winner_model_b", "winner_tie")
_TIES = ("tie", "draw", "tiebothbad", "bothbad", "bothgood", "equal")


class Log(NamedTuple):
    """Battles, in the order of their rows."""

    names: list[str]
    left: np.ndarray  # [rows] an index into `names`
    right: np.ndarray
    won: np.ndarray  # by the left arm: 1, 0 or 1/2
    count: np.ndarray  # type: ignore[assignment]  # the battles that the row stands for


@checked_fields
@dataclasses.dataclass(frozen=True)
class Battles(Compared):
    """A file or DataFrame with two arms and a winner in each row. A tie is half a win for both.

    `left` to `count` name columns, where their names are not the usual ones.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"left": "x", "right": "y", "winner": ["left", "tie"]})
    >>> Battles(log).build().preferences.tolist()
    [[0.5, 0.75], [0.25, 0.5]]
    """

    path: Any
    left: str | None = None
    right: str | None = None
    winner: str | None = None
    loser: str | None = None
    count: str | None = None
    ties: str = "half"
    sheet: str | None = None

    def drops_ties(self) -> bool:
        return check_choice("ties", self.ties, ("half", "drop")) == "drop"

    def read(self) -> Wins:
        dropped = self.drops_ties()
        names, left, right, won, count = self.log()
        size, tied, alone = len(names), won == 0.5, left == right
        check_arms("The log", size)
        kept = count * ~(alone | (tied & dropped))
        wins = np.bincount(left * size + right, kept * won, size**2)
        wins += np.bincount(right * size + left, kept * (1 - won), size**2)
        account = f"{count.sum():,.0f} battles. The {count[tied & ~alone].sum():,.0f} ties "
        account += "are left out." if dropped else "count as half a win for both arms."
        if alone.any():
            account += f" {count[alone].sum():,.0f} battles of an arm with itself are left out."
        # By name, so that the order of the rows changes nothing.
        return Wins(wins.reshape(size, size), names, account).among(
            np.array(names, object).argsort()
        )

    def log(self) -> Log:
        """The rows as they stand."""
        named = [*(getattr(self, role) for role in USUAL), *_FLAGS]
        sheet = read_table(self.path, all_names(USUAL, named), self.sheet)
        places, counted = self.places(sheet), find(sheet, "count", self.count, USUAL["count"])
        if not places:
            raise InputError(
                f"{sheet.source} has the columns {listing(sheet.header, 12)}. Say which hold the "
                "battles: set `left`, `right` and `winner`, or `winner` and `loser`."
            )
        columns = take(sheet, places if counted is None else [*places, counted])
        ones = np.ones(len(columns[0].rows))
        count = ones if counted is None else columns.pop().numbers(None, counts=True)
        names, (left, right) = arms_in(*columns[:2])
        if len(columns) == 2:
            won = _without_ties(columns, ones)
        elif len(columns) == 3:
            won = _verdicts(columns, names, left, right)
        else:
            won = _flagged(columns[2:])
        return Log(names, left, right, won, count)

    def places(self, sheet: Sheet) -> list[int]:
        """The columns of the first form of log that the sheet has; none if it is no log."""
        at = {r: find(sheet, r, getattr(self, r), USUAL[r]) for r in ("left", "right", "loser")}
        sides, flags = [at["left"], at["right"]], [find(sheet, f, None, [f]) for f in _FLAGS]
        if None in sides and at["loser"] is None:
            return []
        winner = find(sheet, "winner", self.winner, USUAL["winner"])
        forms: list[Any] = [[*sides, winner], [*sides, *flags], [winner, at["loser"]]]
        return next((form for form in forms[2 * bool(self.loser) :] if None not in form), [])


def _verdicts(columns: list[Column], names: list[str], left: Any, right: Any) -> np.ndarray:
    """The left arm's score, from a column that gives the winning side or the winner's name."""
    winner = columns[2]
    words = dict.fromkeys(_TIES, 0.5)
    for column, role, score in ((columns[0], "left", 1.0), (columns[1], "right", 0.0)):
        words |= dict.fromkeys(
            map(key, [role, column.name, re.split("[ _]", column.name)[-1]]), score
        )
    by_side = np.array([words.get(key(text), np.nan) for text in winner.texts])[winner.codes]
    places = {name.casefold(): place for place, name in enumerate(names)}
    arm = np.array([places.get(text.casefold(), -1) for text in winner.texts])[winner.codes]
    by_name = np.select([arm == left, arm == right, by_side == 0.5], [1, 0, 0.5], np.nan)

    def cell(row: Any) -> str:
        return f"{winner.at(row)} holds {winner.texts[winner.codes[row]]!r:.80}"

    if not np.isnan(by_side + by_name).any():
        for row in np.flatnonzero((by_side != by_name) & (left != right))[:1]:
            raise InputError(f"{cell(row)}, which is both a side and an arm. Write left or right.")
    won = min(by_side, by_name, key=lambda reading: np.isnan(reading).sum())
    for row in np.flatnonzero(np.isnan(won))[:1]:
        raise InputError(
            f"{cell(row)}. In every row write the side that won ({columns[0].name} or "
            f"{columns[1].name}) or else the winner's name ({names[left[row]]} or "
            f"{names[right[row]]}); for a tie, write tie."
        )
    return won


def _flagged(columns: list[Column]) -> np.ndarray:
    flags = np.array([column.flags(None) for column in columns])
    for row in np.flatnonzero(~np.isin(flags, (0, 1)).all(0) | (flags.sum(0) != 1))[:1]:
        raise InputError(
            f"{columns[0].at(row)} and the other winner columns need one 1 and two 0s."
        )
    return flags[0] + flags[2] / 2


def _without_ties(columns: list[Column], won: np.ndarray) -> np.ndarray:
    for column in columns:
        for tie in (index for index, text in enumerate(column.texts) if key(text) in _TIES):
            raise InputError(
                f"{column.at(column.first(tie))} holds a tie, and so does not name both arms. Use "
                "the columns left, right and winner."
            )
    return won
