"""Running the papers' experiments by name."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from jaxbai.core.checks import check_choice, check_count
from jaxbai.core.files import replacing
from jaxbai.reproduce import best_arm, dueling


def reproduce(
    names: Sequence[str], out: Path, pkis2: Path | None = None, trials: int = 250
) -> dict[str, pd.DataFrame]:
    """Draw the named figures, or all that the data allows, and return the claims on them."""
    tidied = [re.sub(r"(?i)^(fig(ure)?)?[-_ ]?(?=\d+$)", "figure-", name) for name in names]
    known = [*best_arm.EXPERIMENTS, *dueling.EXPERIMENTS]
    chosen = [check_choice("experiment", name, known) for name in dict.fromkeys(tidied)]
    chosen = chosen or [*best_arm.usual(pkis2), *dueling.EXPERIMENTS]
    trials = check_count("trials", trials, 1, 10**6)
    found = itertools.chain(
        best_arm.reproduce([n for n in chosen if n in best_arm.EXPERIMENTS], out, pkis2, trials),
        dueling.reproduce([n for n in chosen if n in dueling.EXPERIMENTS], out, trials),
    )
    tables = {}
    for name, claims in found:
        tables[name] = pd.DataFrame(claims)
        with replacing(out / f"{name}-claims.csv") as scratch:
            tables[name].to_csv(scratch, index=False)
    return tables
