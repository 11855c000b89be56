"""Arms of the best-arm game from a user's table."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbai.bai.arms import Arms, Instance, Means
from jaxbai.bai.families import Gaussian, Observed, Ratings
from jaxbai.core.checks import InputError, check_choice, check_number, checked_fields, listing
from jaxbai.data.columns import Column, all_names, arms_in, find, take
from jaxbai.data.tables import Sheet, key, read_table

USUAL = {
    "arm": (
        "arm arm_name",
        "variant variation treatment option candidate model caption compound item product name",
        "group version label",
        "arm_id id",
    ),
    "mean": ("mean mean_reward average avg mu", "rate conversion_rate success_rate probability"),
    "sd": ("sd std stdev stddev sigma standard_deviation",),
    "reward": ("reward", "value score outcome result observation rating converted clicked success"),
    "successes": ("successes", "conversions clicks wins", "success converted"),
    "trials": ("trials pulls", "visitors impressions views attempts games", "n total count"),
    "failures": ("failures losses",),
}
RATINGS = "counts of ratings"
_CAPTIONS = {"unfunny": 1, "somewhatfunny": 2, "funny": 3}  # the New Yorker's contests
_RATING = re.compile(r"(?i)(?:(?:rating|count|stars?)[ _]?)?(-?\d\d?)(?:\.0|[ _-]?stars?)?")
_TOTALS = ("total", "totals", "grandtotal", "sum", "overall", "average", "mean")


class Read(NamedTuple):
    """What a file turned out to hold."""

    arms: Arms
    account: str  # how it was read, in a sentence or two


@checked_fields
@dataclasses.dataclass(frozen=True)
class Table:
    """A file or DataFrame of means, observations, successes and trials, or counts of ratings.

    `arm` to `failures` name columns, where their names are not the usual ones. `ratings` gives the
    score of each column of counts. Arms of one mean share a rank.

    >>> import pandas as pd
    >>> rows = pd.DataFrame({"variant": ["A", "B"], "clicks": [30, 45], "views": [600, 500]})
    >>> arms = Table(rows).build()
    >>> arms.names.tolist(), arms.means.tolist()
    (['B', 'A'], [0.09, 0.05])
    """

    path: Any
    arm: str | None = None
    mean: str | None = None
    sd: str | None = None
    reward: str | None = None
    successes: str | None = None
    trials: str | None = None
    failures: str | None = None
    ratings: Mapping[str, float] | None = None
    sigma: float | None = None
    best: str = "highest"
    ties: str = "share"
    decimal: str | None = None
    sheet: str | None = None

    def build(self) -> Instance:
        return self.read().arms.build()

    def read(self) -> Read:
        """The arms, in the family that suits the table."""
        if not isinstance(self.ratings, Mapping | None):
            raise InputError("ratings must give each column its score: {poor = 1, good = 2}.")
        named = [*(getattr(self, role) for role in USUAL), *(self.ratings or ()), *_CAPTIONS]
        sheet = read_table(self.path, all_names(USUAL, named), self.sheet)
        form, places, scores = self.form(sheet)
        mean = self._find(sheet, "mean") if form == RATINGS and not self.ratings else None
        arm, *columns = take(sheet, [self._arm(sheet), *places, *([] if mean is None else [mean])])
        stated = None if mean is None else columns.pop()
        names, (arms,) = arms_in(arm, repeated=len(arm.texts) < len(arm.rows))
        if key(names[arms[-1]]) in _TOTALS and arms[-1] not in arms[:-1]:
            raise InputError(
                f"{arm.at(-1)} holds {names[arms[-1]]!r}, which looks like a summary of the rows "
                "above. Delete the row, or if it is an arm, move it up."
            )
        sign = self._sign()
        listed: dict[str, Any] = {"names": names, "ties": self.ties}
        if form in ("means", "observations"):
            values = sign * columns[0].flags(self.decimal)
            if form == "means" or len(names) == len(arms):
                form, made = "means", self._means(arm, values, columns[1:], listed)
            else:
                made = self._observed(sheet, arms, values, listed)
        else:
            counts = np.column_stack([c.numbers(self.decimal, counts=True) for c in columns])
            if stated is not None:
                _check_means(stated, stated.numbers(self.decimal), counts, scores)
            if form == "successes and trials":
                flags = len(names) < len(arms) and counts[:, 0].max() == 1 < counts[:, 1].max()
                if flags and self.successes is None:
                    raise InputError(
                        f"{sheet.source} has several rows for an arm, and only 0 or 1 under "
                        f"{columns[0].name!r}. If that counts successes, set `successes` to it. "
                        "If each row is one observation, set `reward` to it. If a row stands for "
                        "several, give each arm its total successes and trials."
                    )
                counts[:, 1] -= counts[:, 0]
                for bad in np.flatnonzero(counts[:, 1] < 0)[:1]:
                    raise InputError(f"{columns[0].at(bad)} has more successes than trials.")
            totals: Any = np.column_stack([np.bincount(arms, column) for column in counts.T])
            for bad in np.flatnonzero(totals.sum(1) == 0)[:1]:
                raise InputError(
                    f"{arm.at(arm.first(bad))} names {names[bad]!r}, whose counts are all 0, so it "
                    "has no mean. Delete the row."
                )
            made = Ratings(totals, [sign * score for score in scores], **listed)
        if self.sigma is not None and form != "means":
            raise InputError(f"{sheet.source} holds {form}, which set the noise. Leave out sigma.")
        used = listing((repr(column.name) for column in columns), 12)
        account = f"{len(arms):,} rows of {form}, from {used}, for the arms in {arm.name!r}."
        return Read(made, account + " Lower is better, so rewards are negated." * (sign < 0))

    def observations(self) -> dict[str, np.ndarray]:
        """Each arm's rewards, from a table with one in each row."""
        sheet = read_table(self.path, all_names(USUAL, [self.arm, self.reward]), self.sheet)
        if (place := self._find(sheet, "reward")) is None:
            raise InputError(f"{sheet.source} needs a column called reward.")
        arm, reward = take(sheet, [self._arm(sheet), place])
        names, (arms,) = arms_in(arm)
        rewards = self._sign() * reward.flags(self.decimal)
        return dict(zip(names, _by_arm(arms, rewards), strict=True))

    def _sign(self) -> int:
        return 1 if check_choice("best", self.best, ("highest", "lowest")) == "highest" else -1

    def _find(self, sheet: Sheet, role: str) -> int | None:
        return find(sheet, role, getattr(self, role), USUAL[role])

    def _arm(self, sheet: Sheet) -> int:
        if (place := self._find(sheet, "arm")) is not None:
            return place
        if key(sheet.header[0]) in ("", "unnamed0"):  # an index that pandas wrote
            return 0
        raise InputError(
            f"{sheet.source} has no column that names the arms. Set `arm` to one of: "
            f"{listing(sheet.header, 12)}."
        )

    def form(self, sheet: Sheet) -> tuple[str, list[int], list[float]]:
        """The form that the user's names ask for, or else the fullest; its columns and scores."""
        asked = [r for r in ("ratings", "successes", "mean", "reward") if getattr(self, r)]
        if len(asked) > 1:
            raise InputError(f"{' and '.join(asked)} each give the rewards. Set only one of them.")
        forms = asked or ["ratings", "successes", "mean", "reward"]
        if "ratings" in forms and len(scores := self._scores(sheet)) > 1:
            return RATINGS, list(scores), list(scores.values())
        if "successes" in forms and (won := self._find(sheet, "successes")) is not None:
            for role in ("failures",) if self.failures else ("trials", "failures"):
                if (other := self._find(sheet, role)) is not None:
                    return f"successes and {role}", [won, other], [1, 0]
        if "mean" in forms and (mean := self._find(sheet, "mean")) is not None:
            sd = self._find(sheet, "sd") if self.sigma is None or self.sd else None
            return "means", [mean] if sd is None else [mean, sd], []
        if "reward" in forms and (reward := self._find(sheet, "reward")) is not None:
            sd = self._find(sheet, "sd") if self.sd or not (self.reward or self.sigma) else None
            return ("observations", [reward], []) if sd is None else ("means", [reward, sd], [])
        raise InputError(
            f"{sheet.source} has the columns {listing(sheet.header, 12)}. Say which hold the "
            "rewards: set `mean`, `reward`, `successes` and `trials`, or two or more `ratings`."
        )

    def _scores(self, sheet: Sheet) -> dict[Any, float]:
        """The score of each column of ratings, by its place."""
        keys = list(map(key, sheet.header))
        if given := self.ratings or (_CAPTIONS if _CAPTIONS.keys() <= set(keys) else None):
            return {find(sheet, "ratings", n): check_number("A score", s) for n, s in given.items()}
        matches = {i: _RATING.fullmatch(name) for i, name in enumerate(sheet.header)}
        scores = {place: float(match[1]) for place, match in matches.items() if match}
        scale = sorted(scores.values())  # one with a step missing may have lost a column
        return scores if scale and scale[0] <= 1 and (np.diff(scale) == 1).all() else {}

    def _means(self, arm: Column, means: Any, sds: list[Column], listed: dict[str, Any]) -> Arms:
        for again in np.flatnonzero(arm.codes != np.arange(len(means)))[:1]:
            raise InputError(
                f"{arm.at(again)} gives {arm.texts[arm.codes[again]]!r} a second mean. Keep one, "
                "or if each row is an observation, set `reward` to its column."
            )
        if not sds:
            return Means(means, self.sigma, **listed)
        sigmas: Any = sds[0].numbers(self.decimal)
        for bad in np.flatnonzero(sigmas < 0)[:1]:
            raise InputError(f"{sds[0].at(bad)} is negative, as no standard deviation can be.")
        return Gaussian(means, self.sigma, sigmas, **listed)

    def _observed(self, sheet: Sheet, arms: Any, values: Any, listed: dict[str, Any]) -> Arms:
        if self.reward is None and (weight := find(sheet, "count", None, ["count n"])) is not None:
            raise InputError(
                f"{sheet.source} has one reward in each row, but also the column "
                f"{sheet.header[weight]!r}. If a row is one observation, set `reward` to its "
                "column. If it stands for several, give each score a column of counts."
            )
        return Observed(_by_arm(arms, values), **listed)


def _check_means(stated: Column, means: Any, counts: np.ndarray, scores: list[float]) -> None:
    """Numbered columns may be repeated measurements, which a column of means would betray."""
    sizes = counts.sum(1)
    for bad in np.flatnonzero(np.abs(counts @ scores - sizes * means) > sizes / 2)[:1]:
        raise InputError(
            f"{stated.at(bad)} is not the mean of that row's numbered columns, read as counts of "
            "ratings. Set `mean` or `ratings` to say which to use."
        )


def _by_arm(arms: np.ndarray, values: np.ndarray) -> list[Any]:
    order = np.argsort(arms.astype(np.min_scalar_type(arms.max())), kind="stable")  # by radix
    return np.split(values[order], np.cumsum(np.bincount(arms))[:-1])
