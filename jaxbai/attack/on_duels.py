"""A dueling adversary with parameters."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.attack.policies import POLICIES, STAGES, Features, Policy
from jaxbai.core.checks import check_choice
from jaxbai.core.records import record
from jaxbai.dueling.protocol import Rule, View

LEAST_CHANCE = 0.02  # a rarer flip does little, and makes a budget slow to simulate


def holds_for(time: Array) -> Array:
    """The duels until the next look at the game: a twentieth of those so far."""
    return 1 + time // 20


@record
class DuelAttack:
    """Its policy says how far to hold each arm back, and how far to help it.

    A win of i over j is flipped with a chance that grows with the sum of i's first number and j's
    second. If it `reads`, it sees the wins shown so far, and spares the pairs that the history
    shows will not be played; otherwise it sees the time, the truth and its budget.
    """

    policy: Policy
    reads: bool = jax.tree.static(default=True)

    @staticmethod
    def random(key: Array, policy: str = "network", reads: bool = True) -> "DuelAttack":
        """One with random parameters."""
        kind = POLICIES[check_choice("policy", policy, POLICIES)]
        return DuelAttack(kind.random(key, 6 if reads else 3, 2), reads)

    def rules(self, horizon: float, budget: float) -> float:
        """About how often it moves: it flips while it can pay, and then looks again."""
        return min(horizon, budget) / 2

    def wishes(self, view: View) -> Array:
        """[K, K] the chances of a flip; those below `LEAST_CHANCE` are not acted on."""
        gaps = view.preferences[view.winner] - 0.5
        winner = jnp.arange(gaps.size) == view.winner
        position = (gaps[:, None] > gaps).sum(1) / (gaps.size - 1)
        used = view.spent / (view.spent + view.budget + 1e-9)
        extras: tuple[Array, ...] = (2.0 * winner, 4 * gaps, jnp.full_like(gaps, 2 * used - 1))
        if self.reads:
            lead, played = view.wins - view.wins.T, view.wins + view.wins.T
            scores = jnp.tanh(lead / jnp.sqrt(played + 1.0) / 2)
            worst = jnp.where(jnp.eye(gaps.size, dtype=bool), 1, scores).min(1)
            extras += (2 * worst, 2 * scores[:, view.winner], played.sum(1) / view.time)
        stage = (STAGES - 1) * jnp.log(view.time * 1.0) / jnp.log(view.horizon + 1.0)
        back, on = self.policy(Features(stage, position, extras))
        return jnp.minimum(1.05 * jax.nn.sigmoid(2 * (back[:, None] + on - 1)), 1)

    def __call__(self, key: Array, view: View) -> Rule:
        flip, duels = self.wishes(view), holds_for(view.time)
        if self.reads:
            pairs, foreseen = view.forecast
            flip, duels = (
                flip * pairs,
                jnp.where(pairs.any(), jnp.minimum(duels, foreseen), foreseen),
            )
        return Rule(jnp.where(flip < LEAST_CHANCE, 0, flip), duels)
