"""What the fixed-confidence learners share: stages of many rounds, and caps."""

import dataclasses
import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.bai.protocol import Problem
from jaxbai.core.checks import InputError, check_count, check_number
from jaxbai.core.records import record

SAMPLE_CAP = 10**9


class Pace(NamedTuple):
    """How many rounds make a stage."""

    growth: float
    longest: int

    def after(self, rounds: Array) -> Array:
        """The rounds of the next stage."""
        more = jnp.minimum(rounds * self.growth * (1 + 2.0**-22), self.longest)
        return jnp.clip(more.astype(rounds.dtype), 1, self.longest)


class Radius(NamedTuple):
    """scale × sqrt((offset + power × ln t) / n), after t rounds and for n rounds of an arm."""

    scale: float
    offset: float
    power: float

    def __call__(self, rounds: Array, own: Array) -> Array:
        return self.scale * jnp.sqrt((self.offset + self.power * jnp.log(rounds)) / own)

    def rounds_for(self, widths: np.ndarray) -> np.ndarray:
        """About when it falls to these widths, on the host."""
        rounds = np.ones_like(widths)
        for _ in range(4):
            log = self.offset + self.power * np.log(rounds)
            rounds = np.clip((self.scale / widths) ** 2 * log, 1, 1e18)
        return rounds


@record
class Confident:
    """A stage adds the share `growth` to the rounds so far, or one round if that is more."""

    delta: float = 0.05
    growth: float = dataclasses.field(default=0.05, kw_only=True)
    max_samples: int | None = dataclasses.field(default=None, kw_only=True)
    max_stages: int = dataclasses.field(default=1_000_000, kw_only=True)
    memory: int | None = dataclasses.field(default=None, kw_only=True)

    def log_odds(self, problem: Problem) -> float:
        """ln(K/δ)."""
        check_number("delta", self.delta, 0, 1, strict=True, hint="It is a probability of failure.")
        return math.log(problem.num_arms) - math.log(self.delta)

    def limits(
        self, problem: Problem, radius: Radius, first: int, per_round: int = 1
    ) -> tuple[Pace, dict[str, Any]]:
        """The pace, and the fields of a `Design` that bound a trial with `first` opening pulls."""
        growth = check_number("growth", self.growth, 0, 1, hint="For 5%, pass 0.05.")
        opening = first * problem.num_arms
        cap = max(SAMPLE_CAP, 10 * opening)
        if self.max_samples is not None:
            cap = check_count("max_samples", self.max_samples, 1, 10**15)
        if opening > (most := min(cap, 10**12)):
            raise InputError(
                f"The first stage alone takes {opening:,} samples, and the limit is {most:,}. "
                "Shorten the warm-up, or raise max_samples if that is the limit."
            )
        behind = np.cumsum(problem.gaps)
        rounds = np.minimum(radius.rounds_for(np.array([behind[0], *behind]) / 2), cap / 2)
        # Stages stop growing long after the best arm should have won, to bound their arrays.
        longest = max(math.ceil(growth * min(4 * rounds[0], cap / 2)), 256 if growth else 1)
        return Pace(growth, longest), {
            "pooled": True,
            "memory": self.memory,
            "max_samples": cap,
            "max_stages": self.max_stages,
            "horizon": min(round(np.maximum(per_round * rounds, first).sum()), cap),
            # A sum of many small stages needs more digits than their gap alone.
            "tolerance": problem.gap / max(min(rounds[0], 1 / max(growth, 1e-9)) / 1024, 1),
        }
