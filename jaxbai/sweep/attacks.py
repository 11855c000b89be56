"""Training an adversary in each cell of a grid."""

import collections
import dataclasses
import functools
import hashlib
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbai.attack import arenas, saved, spending, stacks, training
from jaxbai.attack.policies import POLICIES
from jaxbai.attack.saved import SHOWN, Member, Trained
from jaxbai.core.checks import InputError, check_choice, check_count, check_flag
from jaxbai.core.compiling import jit_briefly
from jaxbai.sweep import engine, games, grid, learned, provenance, resources
from jaxbai.sweep.building import with_instances
from jaxbai.sweep.catalog import name_of
from jaxbai.sweep.hours import MAX_HOURS, check_hours
from jaxbai.sweep.progress import bar
from jaxbai.sweep.spec import read_spec

MAX_CELLS = 1000


def train(
    arms: Any,
    learner: Any,
    epsilon: Any = None,
    *,
    objective: str | None = None,
    target: int | None = None,
    policy: str = "network",
    reads: bool = True,
    seed: int = 0,
    out: Path | str | None = None,
    progress: bool = True,
    max_hours: float = MAX_HOURS,
    **settings: Any,
) -> Trained:
    """Train an adversary against a learner, from random parameters. Lists make a grid, as in `run`.

    The `objective` is the mean "rank", the chance of passing the "guarantee", or the chance that
    the arm of rank `target` is picked; in the dueling game, "regret". The `policy` is a "network"
    or a "table". Unless it `reads`, it is blind to the samples. With `out`, each cell is saved
    there as it is finished, and a second call trains only those that are missing.

    The settings are the game's (`horizon`, `budget`, `model`) and those of training: `method`,
    `steps`, `restarts`, `optimiser`, `temperature` and `spread`.
    """
    names = [field.name for field in dataclasses.fields(training.Schedule)]
    schedule = training.Schedule(**{n: settings.pop(n) for n in names if n in settings})
    schedule.check()
    key = jax.random.key(check_count("seed", seed, 0, 2**32 - 1), impl="threefry2x32")
    game, cells = cells_for(arms, learner, epsilon, settings)
    default = "regret" if game == "dueling" else "rank" if target is None else "target"
    objective = default if objective is None else objective
    if (objective == "target") != (target is not None):
        raise InputError('The objective "target" and a target\'s rank go together. Give both.')
    random = functools.partial(_random, saved.ATTACKS[game], policy, check_flag("reads", reads))
    blank = random(key) if target is None else _aimed(random(key), target)
    cells, edition = with_instances(games.GAMES[game], cells), object()
    make: Any = arenas.for_duels if game == "dueling" else arenas.for_arms
    made = []
    for cell in cells:
        arena = make(
            cell.instance, cell.learner, blank, objective, schedule.method, **cell.settings
        )
        made.append(arena.anew(edition) if cell.own_code else arena)
    fix = "Train on a smaller game and play the adversary in this one"
    trials = [schedule.effort(arena).trials for arena in made]
    check_hours("training", [arena.nanoseconds for arena in made], trials, max_hours, fix)

    folder, members = None, {}
    if out is not None:
        given = {"arms": arms, "learner": learner, "epsilon": epsilon, "objective": objective}
        given |= {"target": target, "policy": policy, "reads": reads, "seed": seed}
        own = {"optimiser": schedule.optimiser is not None}
        recipe = provenance.recorded(given | settings | vars(schedule) | own)
        recipe["numbers"] = _digest(made, any(cell.own_code for cell in cells))
        folder = saved.Folder(Path(out), recipe, schedule.optimiser is None, provenance.made_with())
        members = folder.finished()

    left = {number: arena for number, arena in enumerate(made) if number not in members}
    for number, found, report in _trained(key, left, random, schedule, objective, progress):
        at = {name: value for name, value in cells[number].at.items() if name != "adversary"}
        attack = dataclasses.replace(blank, policy=found)
        members[number] = Member(attack, learned.traits(game, cells[number]), {"at": at} | report)
        if folder:
            folder.add(number, members[number])

    trained = Trained([members[number] for number in range(len(cells))])
    if folder and not folder.complete:
        folder.finish(trained.members)
    if any(member.report["diverged"] for member in trained.members):
        warnings.warn(
            "Training diverged. The best adversary found before that is kept. Lower the "
            "optimiser's learning rate.",
            RuntimeWarning,
            stacklevel=2,
        )
    return trained


def train_spec(spec: Path | str, out: Path | str | None = None, **options: Any) -> Trained:
    """Train against the learner of a spec. The options are those of `train`."""
    given = read_spec(Path(spec))
    adversaries = given.pop("adversary")
    if any(name_of(each) != "none" for each in np.ravel(np.array(adversaries, object))):
        raise InputError(f"{spec} names an adversary, and training makes one. Remove its table.")
    played_only = ("trials", "keep", "sampling", "checkpoints", "leaps")  # they change no mean
    return train(**{n: v for n, v in given.items() if n not in played_only} | options, out=out)


def cells_for(
    arms: Any, learner: Any, epsilon: Any, given: dict[str, Any]
) -> tuple[str, list[grid.Cell]]:
    """The name of the game, and the cells to train in."""
    given = given | ({} if epsilon is None else {"epsilon": epsilon})
    game = games.game_of(arms, given)
    settings = games.filled_in(game, game.SETTINGS, given)
    reserved = (*SHOWN, "rank", "guarantee", "target", "regret")
    cells = grid.expand(games.catalog_of(game), arms, learner, "none", settings, reserved).cells
    if len(cells) > MAX_CELLS:
        raise InputError(f"The grid has {len(cells):,} cells; training's limit is {MAX_CELLS:,}.")
    return game.NAME, cells


def _aimed(attack: Any, target: int) -> Any:
    if not hasattr(attack, "target"):
        raise InputError("Only the best-arm game has a target. Leave it out.")
    return dataclasses.replace(attack, target=check_count("target", target, 1, 2**31 - 1))


def _digest(made: list[arenas.Arena], own_code: bool) -> str:
    """A hash of the games' numbers, and of a user's code in them."""
    digest = hashlib.sha256()
    if own_code:
        tasks = [engine.Task(each.hard, each.game, 0, each.double, 1, 1, True) for each in made]
        digest.update("".join(each.digest for each in engine.programs_for(tasks, 1)).encode())
    for leaf in jax.tree.leaves([arena.game for arena in made]):
        digest.update(np.asarray(leaf).tobytes())
    return digest.hexdigest()


def _trained(
    key: jax.Array,
    made: dict[int, arenas.Arena],
    random: Callable[[jax.Array], Any],
    schedule: training.Schedule,
    objective: str,
    progress: bool,
) -> Iterator[tuple[int, Any, dict[str, Any]]]:
    """Each arena's number, the policy that was found there and its report, as each is finished."""
    size, alike = _at_once(), collections.defaultdict(list)
    for number, arena in made.items():
        shape = stacks.shape_of((arena.game, arena.relaxed))
        alike[shape, arena.double, schedule.effort(arena)].append(number)
    total = sum(schedule.effort(arena).steps for arena in made.values())
    with bar(progress, desc="training", total=total) as shown:
        for group in (
            own[i : i + size] for own in alike.values() for i in range(0, len(own), size)
        ):

            def tick(score: float, cells: int = len(group)) -> None:
                shown.set_postfix_str(f"{objective} {score:.4g}", refresh=False)
                shown.update(cells)

            with jax.enable_x64(made[group[0]].double):
                stack = stacks.Stack([made[number] for number in group], resources.workers())
                found = training.train(key, stack, lambda key: random(key).policy, schedule, tick)
            for number, (policy, report) in zip(group, found, strict=True):
                spent = {"spending": spending.measure(key, made[number], policy)}
                yield number, policy, {"objective": objective} | report | spent


def _at_once() -> int:
    """A CPU gains nothing from several cells at once, and without them saves each sooner."""
    return 1 if jax.default_backend() == "cpu" else 16


def _random(kind: Any, policy: str, reads: bool, key: jax.Array) -> Any:
    """An attack with random parameters."""
    return kind(_draw(kind, check_choice("policy", policy, POLICIES), reads, key), reads=reads)


_draw = jit_briefly(
    lambda kind, policy, reads, key: kind.random(key, policy, reads).policy, 0, 1, 2
)
