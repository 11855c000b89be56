"""Tuning a learner against adversaries that are trained to harm it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxbai.attack.saved import Learned, Trained
from jaxbai.core.checks import InputError, check_count
from jaxbai.sweep import games
from jaxbai.sweep.attacks import cells_for, train
from jaxbai.sweep.catalog import name_of, values_of
from jaxbai.sweep.runner import Sweep


class Tuned(NamedTuple):
    """The learner whose worst case was mildest."""

    learner: Any
    table: pd.DataFrame  # each candidate's worst mean, and its standard error
    trained: Trained


def tune(arms: Any, learner: Any, epsilon: Any = None, trials: int = 1000, **options: Any) -> Tuned:
    """Choose among the values listed in a learner's fields. The options are those of `train`.

    An adversary is trained against each candidate. Every candidate then meets all of them, and no
    adversary, for `trials` new trials, so that one poor training cannot make a candidate look good.
    If the arms or settings hold lists too, the worst case is over those as well.
    """
    settings = {n: options[n] for g in games.GAMES.values() for n in g.SETTINGS if n in options}
    game, cells = cells_for(arms, learner, epsilon, settings)
    candidates = list({id(cell.learner): cell.learner for cell in cells}.values())
    if len(candidates) < 2:
        raise InputError(
            "List the values to choose from, as in RobustElimination(shift_threshold=[0.5, 1, 2])."
        )
    check_count("trials", trials, 2, 10**7)
    if options.keys() & {"objective", "target"}:
        raise InputError("Tuning is for the mean rank or regret, and takes no other objective.")
    trained = train(arms, learner, epsilon, **options)
    column, seed = "regret" if game == "dueling" else "rank", options.get("seed", 0) + 1
    rivals = [cell.learner for cell in cells]

    def worst(candidate: Any) -> dict[str, float]:
        found: list[np.ndarray] = []
        for rival in [None, *candidates]:
            own = [m for m, met in zip(trained.members, rivals, strict=True) if met is rival]
            adversary = Learned(members=own) if own else "none"
            sweep = Sweep(arms, candidate, adversary, epsilon, trials=trials, seed=seed, **settings)
            results = sweep.play(False).dataset()[column].transpose(..., "trial")
            found.extend(results.values.reshape(-1, trials))
        values = max(found, key=np.mean)
        return {column: values.mean(), "standard_error": values.std(ddof=1) / trials**0.5}

    traits = pd.DataFrame({"name": name_of(each)} | values_of(each) for each in candidates)
    varied = traits.loc[:, traits.nunique(dropna=False) > 1]
    table = varied.join(pd.DataFrame(map(worst, candidates)))
    return Tuned(candidates[table[column].argmin()], table, trained)
