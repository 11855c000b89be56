"""Running the experiments of Sridhar and Devadas at their full size."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from jaxbai import bai, plot
from jaxbai.core.checks import InputError, check_choice
from jaxbai.core.files import replacing
from jaxbai.data.pkis2 import Pkis2
from jaxbai.reproduce import claims
from jaxbai.sweep.runner import Sweep

_NAMES = {
    claims.SINGLE: "Algorithm 2",
    claims.ROBUST: "Algorithm 3",
    "aggressive": "Strategy 1 (aggressive)",
    "optimistic": "Strategy 2 (optimistic)",
}


class Experiment(NamedTuple):
    """One figure: the sweep behind it, the part that it shows, and the paper's claims on it."""

    sweep: str
    part: dict[str, Any]
    claims: Callable[[xr.Dataset], list[claims.Claim]]
    histograms_of: str | None = None


EXPERIMENTS = {
    "figure-2": Experiment("ladder", {"adversary": "aggressive"}, claims.figure_2),
    "figure-3": Experiment("ladder", {"adversary": "optimistic"}, claims.figure_3),
    "figure-4": Experiment("pkis2", {"adversary": "aggressive"}, claims.figure_4),
    "figure-5": Experiment("pkis2", {"adversary": "optimistic"}, claims.figure_5),
    "figure-6": Experiment("ladder", {"num_arms": 500}, claims.figure_6, claims.SINGLE),
    "figure-7": Experiment("ladder", {"num_arms": 500}, claims.figure_7, claims.ROBUST),
}


def reproduce(
    names: Sequence[str], out: Path, pkis2: Path | None = None, trials: int = 250
) -> dict[str, pd.DataFrame]:
    """Draw the named figures, or all that the data allows, and return the claims on them."""
    tidied = [re.sub(r"(?i)^(fig(ure)?)?[-_ ]?(?=\d+$)", "figure-", name) for name in names]
    chosen = {name: EXPERIMENTS[check_choice("experiment", name, EXPERIMENTS)] for name in tidied}
    chosen = chosen or {n: e for n, e in EXPERIMENTS.items() if pkis2 or e.sweep != "pkis2"}
    needed = dict.fromkeys(experiment.sweep for experiment in chosen.values())
    arms: dict[str, Any] = {"ladder": bai.Ladder(range(100, 1001, 100))}  # type: ignore[arg-type]
    if pkis2:
        arms["pkis2"] = Pkis2(pkis2)
        arms["pkis2"].build()  # a bad file is refused even if no chosen figure needs it
    elif "pkis2" in needed:
        raise InputError(
            "Figures 4 and 5 need the PKIS2 table. Run `jaxbai data fetch pkis2`, then pass "
            "--pkis2 pkis2.xlsx."
        )
    players = ([claims.SINGLE, claims.ROBUST], ["aggressive", "optimistic"])
    budgets = np.linspace(0.01, 0.1, 10)
    sweeps = {n: Sweep(arms[n], *players, budgets, trials=trials, out=out / n) for n in needed}
    results = {name: sweep.play().dataset() for name, sweep in sweeps.items()}

    tables = {}
    for name, experiment in chosen.items():
        part = results[experiment.sweep].sel(experiment.part)
        _draw(part, experiment, out / name)
        tables[name] = pd.DataFrame(experiment.claims(part))
        with replacing(out / f"{name}-claims.csv") as scratch:
            tables[name].to_csv(scratch, index=False)
    return tables


def _draw(results: xr.Dataset, experiment: Experiment, stem: Path) -> None:
    guarantee = results["guarantee"].sel(learner=claims.ROBUST).variable.copy()
    guarantee.attrs["long_name"] = "Guarantee of\nAlgorithm 3"
    results = results.assign_coords(guarantee=guarantee)
    for role in ("learner", "adversary"):
        named = np.vectorize(_NAMES.get, [object])(results[role].values)
        results = results.assign_coords({role: (results[role].dims, named)})
    if experiment.histograms_of:
        figure = plot.histograms(results.sel(learner=_NAMES[experiment.histograms_of]))
    else:
        figure = plot.ranks(results)
    arms = "PKIS2, ACVRL1" if experiment.sweep == "pkis2" else "Gaussian arms, Δ = 1, σ = 0.1"
    size = "" if results["num_arms"].ndim else f", K = {int(results['num_arms'])}"
    caption = f"{arms}{size}; {results.sizes['trial']} trials a point"
    figure.suptitle(caption, x=0.01, horizontalalignment="left", size=9, color="0.3")
    plot.save(figure, stem)
