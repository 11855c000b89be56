"""Arms from PKIS2, the kinase inhibitor set of Drewry et al. 2017 (S4 Table, CC BY)."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from jaxbai.bai.arms import Instance, instance
from jaxbai.core.checks import InputError, check_choice, checked_fields
from jaxbai.data.numerals import number
from jaxbai.data.tables import Rows, read_table

_DESCRIPTIONS = {"", "regno", "compound", "chemotype", "smiles", ">90", ">80", ">70"}
_NEARLY_ALL = 99.95  # stands for 100, whose logarithm is not finite: half the table's last digit


@checked_fields
@dataclasses.dataclass(frozen=True)
class Pkis2:
    """One kinase's inhibitors in the PKIS2 table, with mean ln(1 - inhibition/100).

    Compounds with no inhibition are dropped, then all but the first of those with equal values.
    The paper's best arm is the *weakest* inhibitor; `best="strongest"` negates the means.
    """

    path: Path | str
    kinase: str = "ACVRL1"
    best: str = "weakest"
    sigma: float | None = None

    def build(self) -> Instance:
        sign = 1 if check_choice("best", self.best, ("weakest", "strongest")) == "weakest" else -1
        if not isinstance(self.path, str | Path) or not (path := Path(self.path)).is_file():
            raise InputError(
                f"There is no PKIS2 file at {self.path}. Correct the path, or download the table "
                "with `jaxbai data fetch pkis2`."
            )
        compounds: dict[float, str] = {}
        for compound, percent in inhibitions(path, self.kinase):
            if percent > 0:
                compounds.setdefault(percent, compound)
        if len(compounds) < 2:
            raise InputError(f"{self.kinase} has under two distinct inhibitions in {path}.")
        percents = np.array(list(compounds))
        nearly_all = max(_NEARLY_ALL, (100 + percents[percents < 100].max()) / 2)
        means = sign * np.log1p(-np.minimum(percents, nearly_all) / 100)
        return instance(means, self.sigma, list(compounds.values()))


@functools.lru_cache(maxsize=1)
def _table(path: Path, modified: int, size: int) -> tuple[list[str], Rows]:
    sheet = read_table(path, ["Compound"])
    return sheet.header, [(n, [cell.strip() for cell in row]) for n, row in sheet.rows]


def inhibitions(path: Path, kinase: str) -> list[tuple[str, float]]:
    """Each compound, and the percent by which it inhibits the kinase."""
    header, rows = _table(path.resolve(), path.stat().st_mtime_ns, path.stat().st_size)
    folded = [name.casefold() for name in header]
    wanted = str(kinase).casefold()
    if wanted not in folded or wanted in _DESCRIPTIONS:
        check_choice("kinase", kinase, (k for k in header if k.casefold() not in _DESCRIPTIONS))
    if folded.count(wanted) > 1:
        raise InputError(f"{path} has more than one column named {kinase}. Keep one.")
    column, key = folded.index(wanted), folded.index("compound")
    found = []
    for line, row in rows:
        if not row[key] and sum(map(bool, row)) <= 1:
            continue  # the publisher's workbook ends with a stray formula
        percent = number(row[column].removesuffix("%").replace(",", "."), ".")
        if not row[key] or percent is None or not 0 <= percent <= 100:
            raise InputError(
                f"{path}, row {line}: expected a compound and its {header[column]} inhibition "
                f"from 0 to 100; got {row[key]!r} and {row[column]!r}. Correct or delete the row."
            )
        found.append((row[key], percent))
    return found
