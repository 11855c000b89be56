"""Going on with a saved experiment."""

import warnings
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError
from jaxbai.live.best_arm import BestArm
from jaxbai.live.duels import Duels
from jaxbai.live.experiment import read
from jaxbai.sweep import games, provenance
from jaxbai.sweep.catalog import make


def load(path: Path | str, learner: Any = None) -> Any:
    """Open what `save` wrote. Pass your own `learner` again, unless it is registered."""
    saved = read(Path(path))
    fields = dict(saved["learner"])
    try:
        kind: Any = {kind.GAME: kind for kind in (BestArm, Duels)}[saved["game"]]
        if learner is None:
            catalog, name = games.catalog_of(games.GAMES[kind.GAME]), fields.pop("name")
            if name not in catalog["learner"]:
                raise InputError(f"Its learner {name!r} is your own. Pass it as `learner`.")
            learner = make(catalog, "learner", name, fields)
        elif provenance.recorded(learner) != fields:
            raise InputError(f"It was run with the learner {fields}. Pass that one.")
        experiment = kind(saved["arms"], learner, seed=saved["seed"], **saved["settings"])
        experiment.replay(saved["log"])
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path} cannot be resumed, and was left as it is. {error}") from error
    if saved.get("reached", experiment.reached()) != experiment.reached():
        warnings.warn(
            f"{path} was saved at step {saved['reached']}, and its observations now lead to step "
            f"{experiment.reached()}: the learner's code has changed. None of them is lost.",
            RuntimeWarning,
            stacklevel=2,
        )
    return experiment
