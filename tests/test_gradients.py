"""The relaxed games: their gradients, and their limit."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same_mean, keys

import jaxbai
from jaxbai import InputError, attack, bai, dueling

ARMS, TABLE = bai.Ladder(24, sigma=1.0), dueling.Arithmetic(3, 0.15)
DUELS = {"horizon": 80, "budget": 9}
LEARNERS = {
    "naive": bai.Naive(),
    "single-stage": bai.SingleStage(),
    "robust-elimination": bai.RobustElimination(),
    "wiwr": dueling.Wiwr(1.3),
    "rucb": dueling.Rucb(),
    "versatile": dueling.Versatile(),
}
each_learner = pytest.mark.parametrize("name", LEARNERS)


@pytest.fixture(autouse=True)
def double():
    with jax.enable_x64(True):
        yield


def duels(name):
    return not hasattr(LEARNERS[name], "design")


@functools.cache
def adversary_for(dueling_game):
    return (attack.DuelAttack if dueling_game else attack.ArmAttack).random(jax.random.key(3))


def game_for(name, epsilon=0.1, **settings):
    if duels(name):
        game = attack.relax_duels(TABLE, LEARNERS[name], adversary_for(True), **DUELS | settings)
    else:
        game = attack.relax_arms(ARMS, LEARNERS[name], adversary_for(False), epsilon)
    assert all(np.asarray(leaf).dtype.kind == "f" for leaf in jax.tree.leaves(game))
    return jax.tree.map(lambda x: np.asarray(x, float), game)


@jax.jit
def differentiate(game, temperature, seed=0):
    value = attack.regret if hasattr(game, "preferences") else attack.rank

    def mean(game):
        values = jax.vmap(value, (0, None, None))(keys(50, seed), game, temperature)
        return values.mean(), values

    gradient, values = jax.grad(mean, has_aux=True)(game)
    return values, gradient


def parts(game):
    return [field.name for field in dataclasses.fields(game) if not field.metadata.get("static")]


@each_learner
def test_gradients_match_finite_differences(name):
    game, rng, moving = game_for(name), np.random.default_rng(0), set()
    gradient = differentiate(game, 0.3)[1]
    for part in parts(game):
        way = jax.tree.map(lambda x: rng.normal(size=x.shape), getattr(game, part))

        def value(step, part=part, way=way):
            moved = jax.tree.map(lambda x, d: np.asarray(x + step * d), getattr(game, part), way)
            return differentiate(dataclasses.replace(game, **{part: moved}), 0.3)[0].mean()

        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, getattr(gradient, part), way)))
        assert (value(1e-9) - value(-1e-9)) / 2e-9 == pytest.approx(slope, 2e-3, 1e-4), part
        moving |= {part} if abs(slope) > 1e-6 else set()
    expected = {"adversary", "preferences", "budget"} if duels(name) else {"means", "epsilon"}
    own = {"single-stage": "c", "robust-elimination": "shift_threshold"}
    own |= {"wiwr": "learner", "rucb": "learner", "naive": "sigma"}
    assert moving >= expected | {"adversary", own.get(name, "adversary")}


@each_learner
def test_the_relaxed_value_tends_to_the_hard_one(name):
    arms, settings = (TABLE, DUELS) if duels(name) else (ARMS, {"epsilon": 0.1})
    with jax.enable_x64(False):
        hard = jaxbai.run(arms, LEARNERS[name], adversary_for(duels(name)), trials=4000, **settings)
    hard = hard["regret" if duels(name) else "rank"].values
    warm, cold = (
        np.concatenate([differentiate(game_for(name), level, seed)[0] for seed in range(size)])
        for level, size in [(0.5, 4), (1e-4, 16)]
    )
    assert_same_mean(cold, hard)
    assert abs(cold.mean() - hard.mean()) < abs(warm.mean() - hard.mean()) + 0.02 * hard.mean()


@each_learner
@pytest.mark.parametrize("temperature", [1.0, 1e-3])
def test_gradients_are_finite_at_ties_empty_sets_and_no_budget(name, temperature):
    game, zero = game_for(name), np.zeros(())
    still = jax.tree.map(np.zeros_like, game.adversary)
    if duels(name):
        changes = [{"budget": zero}, {"preferences": np.full((3, 3), 0.5)}]
        changes += [{"preferences": np.triu(np.ones((3, 3)), 1) + np.eye(3) / 2}]
    else:
        changes = [{"epsilon": zero, "arm_share": zero}, {"means": 0 * game.means}, {"sigma": zero}]
        changes += [{"means": 0 * game.means, "sigma": zero}, {"shift_threshold": zero}]
    for change in [*changes, {"adversary": still}]:
        found = differentiate(dataclasses.replace(game, **change), temperature)
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(found)), change


@pytest.mark.parametrize("name", ["robust-elimination", "rucb"])
def test_a_gradient_lowers_for_accelerators(name):
    with jax.enable_x64(False):
        game = jax.tree.map(jnp.float32, game_for(name))
        gradient = jax.jit(jax.grad(attack.regret if duels(name) else attack.rank, 1))
        export = jax.export.export(gradient, platforms=["cuda", "tpu"])
        module = export(jax.random.key(0), game, 0.1).mlir_module()
    assert "callback" not in module
    assert "f64>" not in module


def test_evolution_finds_the_slope_of_a_blurred_step():
    def score(key, x):
        return (x + jax.random.normal(key) > 0) * 1.0

    found = attack.evolution_gradient(score, jax.random.key(0), 0.0, pairs=200_000, spread=0.5)
    assert found == pytest.approx((2 * np.pi * 1.25) ** -0.5, abs=4.5 * 0.0016)


def test_a_game_with_no_relaxation_points_to_evolution():
    with pytest.raises(InputError, match="evolution"):
        attack.relax_arms(ARMS, bai.Lucb(), adversary_for(False), 0.1)
    with pytest.raises(InputError, match="evolution"):
        attack.relax_duels(TABLE, dueling.Rucb(), adversary_for(True), 10**9)
