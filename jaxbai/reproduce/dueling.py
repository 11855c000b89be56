"""Experiments on the claims of Agarwal, Agarwal and Patil, who ran none."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from jaxbai import dueling, plot
from jaxbai.dueling import theory
from jaxbai.plot.dueling import regret_beside
from jaxbai.reproduce.report import Claim, save
from jaxbai.sweep import runner
from jaxbai.sweep.dueling import CATALOG

Run = Callable[..., xr.Dataset]
Found = tuple[dict[str, Figure], list[Claim]]  # the figures by the ending of their names

_TWO, _SIX = dueling.Arithmetic(2, 0.2), dueling.Arithmetic(6, 0.05)
_CLASSICS = ["interleaved-filter", "beat-the-mean", "rucb", "rmed1"]
_BOTH = [dueling.Wiwr(), dueling.Wiwr(50.0)]
_PROVEN, _TUNED = "wiwr", "wiwr(exploration=50.0)"


def _means(results: xr.Dataset) -> xr.Dataset:
    return results.drop_vars("status").mean("trial").squeeze()


def _appendix_c(run: Run) -> Found:
    """Two arms 0.2 apart. The attack has 30,000 flips, and uses them all only on WIWR."""
    horizons = [10**power for power in range(5, 13)]
    results = run(
        _TWO, [*_CLASSICS, "wiwr"], "foil", horizon=horizons, budget=30_000, checkpoints=0
    )
    means, claims = _means(results), []
    for name in [*_CLASSICS, "wiwr"]:
        regret, flips = (
            means[column].sel(learner=name).values for column in ("regret", "corruption")
        )
        share, growth = regret[-1] / (0.4 * horizons[-1]), flips[-1] / flips[1]
        measured = f"{share:.2g} of worst, {flips[-1]:,.0f} flips"
        if name == "wiwr":
            claims.append(Claim("wiwr at T = 1e12", "recovers", measured, share < 1e-4))
        else:  # from T = 1e6 to 1e12, log T doubles
            linear = share > 0.5 and growth < 2.5
            claims.append(Claim(f"{name} at T = 1e12", "linear, for log T", measured, linear))
    return {
        "": plot.regret(results, "horizon"),
        "-flips": plot.corruption(results, "horizon"),
    }, claims


def _against_time(run: Run) -> Found:
    """Six arms 0.05 apart, with no corruption."""
    results = run(_SIX, [*_BOTH, "rucb", "rmed1"], "none", horizon=10**12)
    means = _means(results)
    curve = means["regret_curve"].sel(learner=_PROVEN, time=[10**8, 10**10, 10**12]).values
    (earlier, later), final = np.diff(curve), means["regret"]
    ratio = float(final.sel(learner=_PROVEN) / final.sel(learner="rmed1"))
    multiple = curve[-1] / theory.theorem_1(_SIX, 1e12).exploration
    bound = [theory.clean_lower_bound(_SIX, time) for time in results["time"].values]
    return {"": regret_beside(results, "time", "Lower bound, leading term", bound)}, [
        Claim(
            "WIWR's regret, 1e10-1e12 over 1e8-1e10",
            "1, for log T",
            f"{later / earlier:.2f}",
            0.7 < later / earlier < 1.3,
        ),
        Claim(
            "WIWR's clean regret over RMED1's, at 1e12",
            "comparable",
            f"{ratio:,.0f} times",
            ratio < 10,
            f"Both grow as log T, but WIWR's is {multiple:,.0f} times Theorem 1's last term.",
        ),
    ]


def _against_corruption(run: Run) -> Found:
    """Two arms 0.2 apart, reversed from the start until the budget is spent; T = 1e10."""
    budgets = [0, *(10**power for power in range(2, 9))]
    results = run(
        _TWO, [*_BOTH, "rucb", "rmed1"], "reversal", horizon=10**10, budget=budgets, checkpoints=0
    )
    regret = _means(results)["regret"]
    bound = xr.DataArray([theory.lower_bound(flips) for flips in budgets[1:]], dims="budget")
    clean, attacked = regret.isel(budget=0), regret.isel(budget=slice(1, None))
    least = float((np.maximum(attacked, clean) / bound).min())
    cost = (attacked - clean).sel(learner=_PROVEN) / attacked["budget"]
    low, high = float(cost[-3:].min()), float(cost[-3:].max())
    shown = results.isel(budget=slice(1, None))
    return {"": regret_beside(shown, "budget", "Lower bound, C / 2", bound.values)}, [
        Claim("Any learner's regret over C / 2", "at least 1", f"at least {least:.1f}", least >= 1),
        Claim(
            "WIWR's added regret a flip, C from 1e6",
            "a constant",
            f"{low:.1f} to {high:.1f}",
            high < 3 * low,
        ),
    ]


def _outside_winner(run: Run) -> Found:
    """Six arms 0.05 apart; some pairs are reversed for the first 1e8 of 1e11 duels."""
    attacks = ["none", dueling.OutsideWinner(until=10**8), dueling.AgainstWinner(until=10**8)]
    results = run(_SIX, [*_BOTH, "rucb", "rmed1"], attacks, horizon=10**11)
    regret, claims = _means(results)["regret"], []
    for name, label in ((_PROVEN, "WIWR's"), (_TUNED, "At λ = 50, its")):
        _, outside, inside = (regret / regret.sel(adversary="none")).sel(learner=name).values
        measured = f"{outside:.2f} ({inside:.1f} if the winner's)"
        claims.append(
            Claim(f"{label} regret over clean, C_1 = 0", "about 1", measured, outside < 1.1)
        )
    return {"": plot.regret(results)}, claims


def _side_by_side(run: Run) -> Found:
    """Six arms 0.05 apart, clean and reversed for 2,000 flips under each model."""
    learners = [*_BOTH, *(name for name in CATALOG["learner"] if name != "wiwr")]
    games = {"none": ("none", "committed"), "reversal, committed": ("reversal", "committed")}
    games["reversal, seeing the pair"] = ("reversal", "sees-pair")
    parts = [
        run(_SIX, learners, attack, f"{attack}-{model}", 5, horizon=10**5, budget=2000, model=model)
        .assign_coords(adversary=[title])
        .drop_vars("model")
        for title, (attack, model) in games.items()
    ]
    results, claims = xr.concat(parts, "adversary", coords="minimal"), []
    for title in games:
        regret = _means(results)["regret"].sel(adversary=title).to_series().sort_values()
        place = min(regret.index.get_loc(name) for name in (_PROVEN, _TUNED)) + 1
        measured = f"place {place} of {len(regret)}"
        note = ", ".join(f"{name} {value:,.0f}" for name, value in regret.items())
        claims.append(Claim(f"WIWR's best place; {title}", "no claim", measured, None, note))
    return {"": plot.regret(results)}, claims


EXPERIMENTS = {
    "appendix-c": _appendix_c,
    "regret-against-time": _against_time,
    "regret-against-corruption": _against_corruption,
    "outside-winner": _outside_winner,
    "duels-side-by-side": _side_by_side,
}


def reproduce(names: Sequence[str], out: Path, trials: int) -> Iterator[tuple[str, list[Claim]]]:
    """Draw the named figures, and yield the claims on each."""
    for name in names:

        def run(
            arms: Any,
            learner: Any,
            adversary: Any,
            part: str = "",
            thinning: int = 1,
            home: Path = out / name,
            **given: Any,
        ) -> xr.Dataset:
            count = -(-trials // thinning)
            return runner.run(arms, learner, adversary, trials=count, out=home / part, **given)

        figures, claims = EXPERIMENTS[name](run)
        for ending, figure in figures.items():
            save(figure, str(EXPERIMENTS[name].__doc__), out / f"{name}{ending}")
        yield name, claims
