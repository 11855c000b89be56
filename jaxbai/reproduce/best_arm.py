"""Running the experiments of Sridhar and Devadas at their full size."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from jaxbai import bai, plot
from jaxbai.core.checks import InputError
from jaxbai.data.pkis2 import Pkis2
from jaxbai.reproduce import claims
from jaxbai.reproduce.report import Claim, save
from jaxbai.sweep.runner import Sweep

_NAMES = {
    claims.SINGLE: "Algorithm 2",
    claims.ROBUST: "Algorithm 3",
    "se-cbai": "Mukherjee et al. (SE-CBAI)",
    "median-successive-elimination": "Altschuler et al. (Algorithm 3)",
    "pss": "Zhong et al. (PSS)",
    "exp3": "Auer et al. (Exp3)",
    "random-subset": "Algorithm 3 on a random subset",
    "knockout": "Knockout",
    "none": "No corruption",
    "promote-worst": "Promoting the worst arms",
    "aggressive": "Strategy 1 (aggressive)",
    "optimistic": "Strategy 2 (optimistic)",
}


class Experiment(NamedTuple):
    """One figure: the sweep behind it, the part that it shows, and the paper's claims on it."""

    sweep: str
    part: dict[str, Any]
    claims: Callable[[xr.Dataset], list[Claim]]
    histograms_of: str | None = None


_PAPER = ([claims.SINGLE, claims.ROBUST], ["aggressive", "optimistic"])
_PLAYERS = {
    "baselines": (claims.BASELINES, ["promote-worst", "none"]),
    "ladder": _PAPER,
    "pkis2": _PAPER,
    "robust": ([*_PAPER[0], "random-subset", "knockout"], _PAPER[1]),
}
EXPERIMENTS = {
    "figure-1": Experiment("baselines", {}, claims.figure_1),
    "figure-2": Experiment("ladder", {"adversary": "aggressive"}, claims.figure_2),
    "figure-3": Experiment("ladder", {"adversary": "optimistic"}, claims.figure_3),
    "figure-4": Experiment("pkis2", {"adversary": "aggressive"}, claims.figure_4),
    "figure-5": Experiment("pkis2", {"adversary": "optimistic"}, claims.figure_5),
    "figure-6": Experiment("ladder", {"num_arms": 500}, claims.figure_6, claims.SINGLE),
    "figure-7": Experiment("ladder", {"num_arms": 500}, claims.figure_7, claims.ROBUST),
    "trade-off": Experiment("robust", {}, claims.trade_off),
}


def usual(pkis2: Path | None) -> list[str]:
    """The experiments that the data allows."""
    return [name for name, each in EXPERIMENTS.items() if pkis2 or each.sweep != "pkis2"]


def reproduce(
    names: Sequence[str], out: Path, pkis2: Path | None, trials: int
) -> Iterator[tuple[str, list[Claim]]]:
    """Draw the named figures, and yield the claims on each."""
    chosen = {name: EXPERIMENTS[name] for name in names}
    needed = dict.fromkeys(experiment.sweep for experiment in chosen.values())
    arms: dict[str, Any] = {"ladder": bai.Ladder(range(100, 1001, 100))}  # type: ignore[arg-type]
    arms["baselines"] = arms["robust"] = bai.Ladder(200)
    if pkis2:
        arms["pkis2"] = Pkis2(pkis2)
        arms["pkis2"].build()  # a bad file is refused even if no chosen figure needs it
    elif "pkis2" in needed:
        raise InputError(
            "Figures 4 and 5 need the PKIS2 table. Run `jaxbai data fetch pkis2`, then pass "
            "--pkis2 pkis2.xlsx."
        )
    budgets = np.linspace(0.01, 0.1, 10)
    sweeps = {n: Sweep(arms[n], *_PLAYERS[n], budgets, trials=trials, out=out / n) for n in needed}
    results = {name: sweep.play().dataset() for name, sweep in sweeps.items()}

    for name, experiment in chosen.items():
        part = results[experiment.sweep].sel(experiment.part)
        _draw(part, experiment, out / name)
        yield name, experiment.claims(part)


def _draw(results: xr.Dataset, experiment: Experiment, stem: Path) -> None:
    if _PLAYERS[experiment.sweep] is _PAPER:
        guarantee = results["guarantee"].sel(learner=claims.ROBUST).variable.copy()
        guarantee.attrs["long_name"] = "Guarantee of\nAlgorithm 3"
        results = results.assign_coords(guarantee=guarantee)
    for role in ("learner", "adversary"):
        named = np.vectorize(_NAMES.get, [object])(results[role].values)
        results = results.assign_coords({role: (results[role].dims, named)})
    if experiment.histograms_of:
        figure = plot.histograms(results.sel(learner=_NAMES[experiment.histograms_of]))
    elif experiment.sweep == "robust":
        figure = plot.trade_off(results)
    else:
        figure = plot.ranks(results)
    arms = "PKIS2, ACVRL1" if experiment.sweep == "pkis2" else "Gaussian arms, Δ = 1, σ = 0.1"
    size = "" if results["num_arms"].ndim else f", K = {int(results['num_arms'])}"
    save(figure, f"{arms}{size}; {results.sizes['trial']} trials a point", stem)
