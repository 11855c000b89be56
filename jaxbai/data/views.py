"""Tables that call the arms by their names."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxbai import bai, dueling
from jaxbai.core.checks import InputError, check_built


def built(arms: Any) -> bai.Instance | dueling.Instance:
    """The instance that a recipe of either game makes."""
    either: Any = bai.Instance | dueling.Instance
    return check_built(arms, either, "set of arms. Use Table, Battles or their kin")


def describe(arms: Any) -> pd.DataFrame:
    """One row for each arm, best first.

    >>> describe(bai.Means([0.5, 0.9, 0.5], 0.1, names=list("abc"), ties="share"))
       rank arm  mean   sd
    0     1   b   0.9  0.1
    1     2   a   0.5  0.1
    2     2   c   0.5  0.1
    """
    instance = built(arms)
    if isinstance(instance, bai.Instance):
        sd = np.broadcast_to(instance.rewards.sigma, instance.means.shape)
        columns = {"rank": instance.ranks, "arm": instance.names, "mean": instance.means}
        return pd.DataFrame(columns | {"sd": sd})
    gaps, beats = instance.gaps, (instance.preferences > 0.5).sum(1)
    ranks = np.searchsorted(np.sort(gaps), gaps) + 1
    table = pd.DataFrame({"rank": ranks, "arm": instance.names, "gap": gaps, "beats": beats})
    return table.sort_values("rank", kind="stable", ignore_index=True)


def picks(results: xr.Dataset, arms: Any) -> pd.DataFrame:
    """For each cell of a best-arm sweep on these arms, the share of trials that returned each."""
    instance = built(arms)
    trials = isinstance(results, xr.Dataset) and "rank" in results
    if not trials or not isinstance(instance, bai.Instance):
        raise InputError("picks takes the trials of a best-arm sweep, and the arms that it played.")
    best = instance.name_of(1)
    if (results["num_arms"] != instance.means.size).any() or np.any(
        results.coords.get("best_arm", best) != best
    ):
        raise InputError("These results are of other arms. Pass the arms that the sweep played.")
    ranks = results["rank"]
    for axis in ("adversary", "learner", "trial"):
        ranks = ranks if axis in ranks.dims else ranks.expand_dims(axis)
    cells = [axis for axis in ranks.dims if axis != "trial"]
    played = ranks.to_series().dropna().astype(int).groupby(cells, sort=False, dropna=False)
    table = played.value_counts(normalize=True).rename("share").reset_index()
    names = {rank: instance.name_of(rank) for rank in table["rank"].unique()}
    table.insert(len(cells), "arm", table["rank"].map(names))
    return table
