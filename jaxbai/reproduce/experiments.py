"""Running the papers' experiments by name."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from jaxbai.core.checks import check_choice
from jaxbai.core.files import replacing
from jaxbai.reproduce import best_arm


def reproduce(
    names: Sequence[str], out: Path, pkis2: Path | None = None, trials: int = 250
) -> dict[str, pd.DataFrame]:
    """Draw the named figures, or all that the data allows, and return the claims on them."""
    tidied = [re.sub(r"(?i)^(fig(ure)?)?[-_ ]?(?=\d+$)", "figure-", name) for name in names]
    chosen = [check_choice("experiment", name, best_arm.EXPERIMENTS) for name in tidied]
    tables = {}
    for name, claims in best_arm.reproduce(chosen or best_arm.usual(pkis2), out, pkis2, trials):
        tables[name] = pd.DataFrame(claims)
        with replacing(out / f"{name}-claims.csv") as scratch:
            tables[name].to_csv(scratch, index=False)
    return tables
