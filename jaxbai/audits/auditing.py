"""An audit from start to finish."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxbai import bai
from jaxbai.audits import best_arm, dueling, page, words
from jaxbai.audits.findings import Findings
from jaxbai.audits.playing import Setting
from jaxbai.audits.subject import subject
from jaxbai.core.checks import InputError, check_choice, check_count, check_number
from jaxbai.core.files import replacing
from jaxbai.data.views import describe

MAX_TRIALS, MAX_BUDGETS = 10_000, 30
HOW_TO_SET = "To set a field, add --set FIELD=VALUE to jaxbai audit."


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Audit(Findings):
    """What an audit found. It prints as a summary, and a notebook shows it as the report."""

    def save(self, out: Path | str) -> Path:
        """Write the report to an .html file, or into a folder."""
        with replacing(path := report_path(out)) as scratch:
            scratch.write_text(page.page(self), encoding="utf-8")
        return path

    def __repr__(self) -> str:
        return words.summary(self)

    def _repr_html_(self) -> str:
        return page.framed(self)


def audit(
    data: Any,
    out: Path | str | None = None,
    *,
    fields: Mapping[str, Any] | None = None,
    learners: Sequence[str] | None = None,
    budgets: Sequence[float] | None = None,
    trials: int | None = None,
    horizon: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Audit:
    """Find how much corruption each fitting learner withstands on this data.

    `data` is a file, a DataFrame, or arms of either game. `fields` go to the reader of a file, and
    their `kind` can say which reader. With `out`, the report is written there.
    """
    path = None if out is None else report_path(out)
    trials = None if trials is None else check_count("trials", trials, 1, MAX_TRIALS)
    horizon = None if horizon is None else check_count("horizon", horizon, 100, 10**15)
    source, instance, notes, left_out = subject(data, fields or {})
    game: Any = best_arm if isinstance(instance, bai.Instance) else dueling
    names = [check_choice("learner", name, game.LEARNERS) for name in _listed(learners)]
    hint = "It is a share of the samples: for 5%, pass 0.05."
    amounts = {
        check_number("A budget", budget, 0, 1, hint=hint)
        if game is best_arm
        else check_count("A budget", budget, 0, 10**15, "It is a number of flips.")
        for budget in _listed(budgets)
    }
    check_count("The number of budgets", len(amounts), 0, MAX_BUDGETS)
    tried = sorted({0, *amounts}) if amounts else []
    setting = Setting(list(dict.fromkeys(names)), tried, trials, horizon, seed, progress)
    played = game.audit(instance, setting, notes)
    if any("`" in note for note in notes):
        notes.append(HOW_TO_SET)
    found = Audit(source, seed, notes, left_out, describe(instance), *played)
    if path:
        found.save(path)
    return found


def _listed(values: Any) -> list[Any]:
    return [] if values is None else np.ravel(np.array(values, object)).tolist()


def report_path(out: Path | str) -> Path:
    """Where a report goes. It replaces an earlier report, and never any other file."""
    path = Path(out)
    if not path.is_file() and (path.is_dir() or path.suffix.lower() not in (".html", ".htm")):
        path /= "audit.html"
    if path.exists():
        with path.open(encoding="utf-8", errors="replace") as file:
            if file.read(len(page.MARK)) not in (page.MARK, ""):
                raise InputError(
                    f"{path} exists and is no audit. Move it, or choose another --out."
                )
    return path
