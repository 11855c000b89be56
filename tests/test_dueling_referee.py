"""Corruption, budgets, large counts and users' own players in the dueling game."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SEEDED, assert_mean, assert_same_mean, keys
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxbai
from jaxbai import InputError, dueling
from jaxbai.core import kernels
from jaxbai.dueling import Rule, theory
from jaxbai.dueling.adversaries import Script
from jaxbai.sweep.dueling import CATALOG
from jaxbai.sweep.runner import Sweep

FOUR, TWO = dueling.Arithmetic(4, 0.1), dueling.Arithmetic(2, 0.2)
WIWR = dueling.Wiwr(2.0)


def run(learner=WIWR, adversary="none", arms=FOUR, trials=400, **given):
    return jaxbai.run(arms, learner, adversary, trials=trials, progress=False, **given).squeeze()


@jaxbai.record
class Lazy:
    """Plays arm `left` against arm 0, in its own order, and keeps what it needs to rank them."""

    left: int = 1
    unused: float = 0.0

    def init(self, key, problem):
        return jnp.zeros(problem.num_arms, int)

    def select(self, key, state, time):
        return self.left, 0

    def update(self, state, duel):
        return state.at[duel.left].add(duel.won)


@pytest.mark.parametrize(
    ("adversary", "rate", "on_winner"),
    [
        (dueling.Reversal(), 2.0, 1.2),
        (dueling.AgainstWinner(), 1.2, 1.2),
        (dueling.OutsideWinner(), 0.8, 0),
        (dueling.RandomFlips(0.3), 1.8, 0.9),
        (dueling.Favour(margin=0.1), 0.9, 0.4),
        (dueling.Favour(arm=1, margin=0.5), 1.3, 0.6),
        (dueling.Reversal(start=101, until=350), 0.5, 0.3),
    ],
)
def test_a_committed_adversary_pays_for_every_pair(adversary, rate, on_winner):
    found = run(WIWR, adversary, horizon=1000)
    assert_mean(found["corruption"], 1000 * rate)
    assert_mean(found["winner_corruption"], 1000 * on_winner)


def test_counts_are_exact_over_a_trillion_duels():
    found = run("interleaved-filter", dueling.RandomFlips([0.25, 1.0]), horizon=10**12 + 1)
    assert (found["corruption"].sel(rate=1) == 6 * (10**12 + 1)).all()
    assert (found["winner_corruption"].sel(rate=1) == 3 * (10**12 + 1)).all()
    scores = (found["corruption"].sel(rate=0.25) - 1.5e12) / np.sqrt(6e12 * 0.25 * 0.75)
    assert_mean(scores, 0)
    assert_mean(scores**2, 1)
    # With every outcome flipped it settles on the worst arm, and each duel then costs 0.6.
    curve = found["regret_curve"].sel(rate=1, time=[10**6, 10**12 + 1]).diff("time")
    np.testing.assert_allclose(curve, 0.6 * (10**12 + 1 - 10**6), rtol=0, atol=0.01)


@settings(max_examples=25, **SEEDED)
@given(
    st.sampled_from([WIWR, dueling.InterleavedFilter()]),
    st.integers(0, 10**5),
    st.floats(0.01, 0.4) | st.just(1.0),
    st.sampled_from(["committed", "sees-pair"]),
)
def test_a_budget_is_spent_exactly_and_never_passed(learner, budget, rate, model):
    found = run(
        learner, dueling.RandomFlips(rate), trials=3, horizon=10**9, budget=budget, model=model
    )
    assert (found["corruption_curve"] <= budget).all()
    assert (found["winner_corruption"] <= found["corruption"]).all()
    if model == "committed" or budget < 2:
        assert (found["corruption"] == budget).all()


def test_an_adversary_that_sees_the_pair_pays_for_that_alone():
    found = run(WIWR, dueling.RandomFlips(1.0), TWO, horizon=500, model="sees-pair")
    assert (found["corruption"] < 500).all()
    # With every outcome flipped, the arms change places: the regrets sum to that of the worst play.
    assert_mean(found["regret"] + run(WIWR, arms=TWO, horizon=500, seed=1)["regret"], 0.4 * 500)


def test_the_lower_bound_is_met_with_equality_while_the_reversal_lasts():
    clean, attacked = (
        run(WIWR, ["none", "reversal"], TWO, horizon=2000).mean("trial").groupby("adversary")
    )
    flips, regret = attacked[1]["corruption"].item(), attacked[1]["regret"].item()
    assert regret == pytest.approx(theory.lower_bound(flips, clean[1]["regret"].item()), rel=0.02)


@pytest.mark.parametrize("name", ["interleaved-filter", "rucb"])
def test_a_few_flips_foil_a_classic_learner(name):
    found = run(name, "foil", TWO, 100, horizon=[10**5, 10**10]).mean("trial")
    assert (found["regret"] > 0.95 * 0.4 * found["horizon"]).all()
    assert 1.6 < found["corruption"][1] / found["corruption"][0] < 2.2  # as log T


def test_the_experiments_on_two_arms_bear_the_paper_out(reproduced):
    claims = reproduced("appendix-c", "regret-against-corruption")
    assert claims["agrees"].tolist() == [True] * 7, claims.to_string()


def test_the_anchor_attack_holds_the_runner_up_for_about_the_gap_a_duel():
    found = run(WIWR, "anchor", trials=20, horizon=10**9).mean("trial")
    assert found["regret"] > 0.1 * 10**9
    assert found["corruption"] == found["winner_corruption"] < 0.12 * 10**9


def test_theory_has_the_papers_terms():
    terms = theory.theorem_1(TWO, np.e**np.e, winner_corruption=10, delta=np.exp(-1))
    assert terms == pytest.approx((200, 100 * np.log(10 * np.e), 5 * np.e * (2 + np.log(2))))
    divergence = 0.7 * np.log(1.4) + 0.3 * np.log(0.6)
    assert theory.clean_lower_bound(TWO, np.e) == pytest.approx(0.2 / divergence)
    # In the cycle, an arm is cheaper to rule out by its neighbour than by the winner.
    steep = 0.9 * np.log(1.8) + 0.1 * np.log(0.2)
    assert theory.clean_lower_bound(dueling.Cyclic(), np.e) == pytest.approx(3 * 0.2 / steep)


def test_users_players_match_the_scripted_ones():
    def one_at_a_time(key, view):  # reads each duel, and so cannot leap
        chosen = view.outcomes & (
            jax.random.uniform(key, (4, 4)) < dueling.reversing(view.preferences)
        )
        return Rule(chosen)

    own = run(WIWR, one_at_a_time, horizon=300, budget=200)
    scripted = run(WIWR, "reversal", horizon=300, budget=200, seed=1)
    for column in ("regret", "corruption", "winner_corruption"):
        assert_same_mean(own[column], scripted[column])

    def last_arm_only(key, view):
        return Rule(
            jnp.zeros((4, 4)).at[jnp.argsort(view.preferences.sum(1))[-1], 3].set(1),
            dueling.FOREVER,
        )

    found = run(Lazy(), last_arm_only, horizon=100)  # its sort takes the batched path
    assert_mean(found["regret"], 100 * 0.3)
    assert_mean(found["winner_corruption"], 100 * 0.8)


def test_illegal_moves_are_refused():
    with pytest.raises(InputError, match="arm that does not exist"):
        run(Lazy(left=4), horizon=10, trials=1)
    with pytest.raises(InputError, match="from 0 to 1"):
        run(Lazy(), Script(np.full((4, 4), np.nan), 1.0, 5.0), horizon=10, trials=1)
    with pytest.raises(InputError, match=r"must return Rule"):
        run(Lazy(), lambda key, view: view.outcomes, horizon=10)


def test_a_batch_in_32_bits_plays_the_same_game():
    game = dueling.prepare(FOUR, WIWR, dueling.Reversal(until=300), 3000, budget=400)
    batch = jax.jit(jax.vmap(dueling.play, (0, None)))(keys(400), game)
    assert batch.regret.dtype == np.float32
    assert (batch.corruption == 400).all()
    assert_same_mean(
        batch.regret, run(WIWR, dueling.Reversal(until=300), horizon=3000, budget=400)["regret"]
    )


@pytest.mark.parametrize("learner", CATALOG["learner"].values())
def test_every_learner_can_be_one_native_function(learner):
    with jax.enable_x64(True):
        game = dueling.prepare(dueling.Arithmetic(136), learner(), dueling.Foil(), 10**12)
        assert kernels.fits(jax.make_jaxpr(dueling.play)(jax.random.key(0), game).jaxpr)


@pytest.mark.parametrize(
    ("learner", "adversary", "given"),
    [
        ("versatile", "none", {}),
        (Lazy(), "none", {}),
        ("wiwr", "none", {"leaps": False}),
        ("wiwr", lambda key, view: Rule(view.outcomes), {}),
        ("rucb", dueling.RandomFlips(0.5), {}),
    ],
)
def test_a_run_that_would_take_days_says_so_at_the_start(learner, adversary, given):
    with pytest.raises(InputError, match=r"days\).*cannot leap.*max_hours"):
        Sweep(FOUR, learner, adversary, horizon=10**12, trials=1000, **given)
    assert Sweep(FOUR, learner, adversary, horizon=10**12, max_hours=1e9, **given).tasks
