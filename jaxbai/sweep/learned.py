"""Matching the members of a learned adversary to the cells of a grid."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxbai import bai
from jaxbai.attack import ArmAttack, Drift, DuelAttack, Learned, Trained
from jaxbai.core.checks import InputError
from jaxbai.sweep.catalog import name_of, values_of
from jaxbai.sweep.grid import Cell

_OTHERS = {"best-arm": DuelAttack, "dueling": ArmAttack | Drift}


def traits(game: str, cell: Cell) -> dict[str, Any]:
    """What tells a cell from the others in which an adversary was trained."""
    parts, instance = {"arms": cell.arms, "learner": cell.learner}, cell.instance
    own = {
        f"{role}.{name}": value
        for role, part in parts.items()
        for name, value in ({"name": name_of(part)} | values_of(part)).items()
        if not isinstance(value, Path)
    }
    if isinstance(instance, bai.Instance):
        sizes = {"num_arms": instance.means.size, "gap": instance.gap, "sigma": instance.sigma}
    else:
        sizes = {"num_arms": instance.gaps.size, "gap": float(instance.gaps[instance.runner_up])}
    own |= {f"arms.{name}": value for name, value in sizes.items()}
    return {"game": game, "learner": own.pop("learner.name")} | own | cell.settings


def resolved(game: str, cells: Sequence[Cell]) -> tuple[list[Cell], list[str | None]]:
    """The cells with each learned adversary's nearest member, and where that one was trained."""

    def resolve(cell: Cell) -> tuple[Cell, str | None]:
        if isinstance(cell.adversary, Trained):
            raise InputError("That is the result of a training. Pass its `.adversary`.")
        if isinstance(cell.adversary, _OTHERS[game]):  # type: ignore[arg-type]
            raise InputError(f"{type(cell.adversary).__name__} does not play the {game} game.")
        if not isinstance(cell.adversary, Learned):
            return cell, None
        member = cell.adversary.nearest(traits(game, cell))
        if cell.settings.get("budget", 0) is None:
            raise InputError(
                f"This adversary was trained with budget = {member.traits.get('budget')}. Give the "
                "sweep a budget too, or budget = inf for no limit."
            )
        at = ", ".join(f"{name}={value}" for name, value in member.report.get("at", {}).items())
        return cell._replace(adversary=member.attack), at

    pairs = list(map(resolve, cells))
    return [cell for cell, _ in pairs], [at for _, at in pairs]
