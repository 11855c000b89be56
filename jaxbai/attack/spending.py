"""Where an adversary's budget goes, measured on the hard game."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from jaxbai import bai, dueling
from jaxbai.attack.arenas import Arena, Paid
from jaxbai.attack.on_arms import ArmAttack, row_of
from jaxbai.attack.policies import STAGES, Policy
from jaxbai.bai.protocol import Plan, Stage
from jaxbai.core.compiling import jit_briefly
from jaxbai.core.records import record
from jaxbai.dueling.setup import times_for

TRIALS, BINS = 16, 100
_TOLD: list[tuple[np.ndarray, ...]] = []


def measure(key: Array, arena: Arena, policy: Policy) -> dict[str, Any]:
    """How a policy spends its budget, over a few trials."""
    paid = arena.game.armed(policy)
    with jax.enable_x64(arena.double):
        return (_on_arms if isinstance(paid.game, bai.Game) else _on_duels)(key, paid)


@record
class _Telling:
    """Plays as its attack does, and tells the host what it replaced."""

    attack: ArmAttack

    def __call__(self, key: Array, stage: Stage) -> Plan:
        plan = self.attack(key, stage)
        jax.debug.callback(_note, row_of(stage.number), stage.rank, plan.count)
        return plan


def _note(*arrays: Any) -> None:
    _TOLD.append(tuple(map(np.asarray, arrays)))


@jit_briefly
def _play_arms(key: Array, trial: int, paid: Paid) -> Any:
    game = dataclasses.replace(paid.game, adversary=_Telling(paid.game.adversary))
    return bai.play(jax.random.fold_in(key, trial), game)


def _on_arms(key: Array, paid: Paid) -> dict[str, Any]:
    """The mean samples replaced for an arm, by stage and bin of ranks, to lower and to raise it."""
    size = int(paid.game.num_arms)
    edges = np.unique(np.linspace(0, size, BINS + 1).round().astype(int))
    totals, trials, stages = np.zeros((2, STAGES, len(edges) - 1)), 0, 0
    while trials < TRIALS and stages < 2000:
        jax.block_until_ready(_play_arms(key, trials, paid))
        jax.effects_barrier()
        trials, stages = trials + 1, stages + len(_TOLD)
        while _TOLD:
            row, rank, count = _TOLD.pop()
            for side, sign in enumerate((-1, 1)):
                spent = np.histogram(rank - 0.5, edges, weights=np.maximum(sign * count, 0))[0]
                totals[side, min(int(row), STAGES - 1)] += spent
    down, up = (totals / trials / np.diff(edges)).round(3)
    return {"ranks": edges, "down": down, "up": up}


@jit_briefly
def _play_duels(key: Array, times: Array, paid: Paid) -> tuple[Array, Array]:
    game = dataclasses.replace(paid.game, times=times)
    played = lax.map(lambda key: dueling.play(key, game), jax.random.split(key, TRIALS))
    return played.corruption_curve.mean(0), played.winner_corruption_curve.mean(0)


def _on_duels(key: Array, paid: Paid) -> dict[str, Any]:
    """The mean flips so far at each time: in all pairs, and in the winner's."""
    times = times_for(int(paid.game.times[-1]), 4)
    padded = np.pad(times, (0, -len(times) % 64), "edge")  # so that horizons share a program
    flips, winner = np.array(_play_duels(key, padded, paid))[:, : len(times)]
    return {"times": times, "flips": flips, "winner_flips": winner}
