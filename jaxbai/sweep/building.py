"""Building each set of arms of a grid, once."""

from collections.abc import Sequence

from jaxbai.sweep.adapter import Adapter
from jaxbai.sweep.axes import check_fits
from jaxbai.sweep.grid import Cell

_SURELY_FITS = 2**28  # bytes


def with_instances(game: Adapter, cells: Sequence[Cell]) -> list[Cell]:
    """The cells, each with the instance that its arms make. Too many arms are refused first."""
    recipes = {id(cell.arms): cell.arms for cell in cells}
    sizes = {
        number: size if type(size := getattr(arms, "num_arms", 0)) is int else 0
        for number, arms in recipes.items()
    }
    needed = game.arms_bytes(list(sizes.values()), [sizes[id(cell.arms)] for cell in cells])
    if needed > _SURELY_FITS:
        game.built(recipes[max(sizes, key=sizes.__getitem__)])  # it may have its own refusal
        check_fits(needed, "The grid's arms", "Split the grid, or use fewer arms.")
    instances = {number: game.built(arms) for number, arms in recipes.items()}
    return [cell._replace(instance=instances[id(cell.arms)]) for cell in cells]
