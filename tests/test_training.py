"""Training adversaries, saving them, and playing them."""

import json
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import contents

import jaxbai
from jaxbai import InputError, Learned, attack, bai, dueling
from jaxbai.attack import training
from jaxbai.plot import training as plots
from jaxbai.sweep import attacks
from jaxbai.sweep.attacks import train_spec

STORED = Path(__file__).parent / "stored"
ARMS, QUICK = bai.Ladder(30), {"steps": 40, "restarts": 8}
SPEC = """
epsilon = [0.05, 0.1]
arms = {name = "ladder", num_arms = 30}
learner = [{name = "robust-elimination"}]
"""


@jaxbai.record
class Greedy:
    """A user's learner, with no relaxation."""

    def design(self, problem):
        return bai.Design(pulls=9, trim=0.5, max_stages=1)

    def init(self, view):
        return ()

    def update(self, key, view, state):
        return bai.Decision(view.top(key, 1), True), state


def test_the_command_trains_saves_and_plays_an_adversary_for_each_budget(command):
    Path("attack.toml").write_text(SPEC)
    Path("play.toml").write_text(SPEC + 'adversary = [{name = "learned", path = "found"}]')
    assert command("attack", "attack.toml", "--out", "found", "--steps", 30)[0] == 0
    assert {"adversary.json", "training.png", "spending.png"} < {p.name for p in contents(Path())}
    results = jaxbai.run_spec("play.toml", "played").squeeze()
    assert (results["rank"].mean("trial") >= [3.9, 6.9]).all()  # "optimistic" gets 4 and 7
    assert (results["corrupted"] <= results["epsilon"] * results["samples"]).all()

    # The spending adds up to what the referee counted.
    report = attack.Trained.load("found").members[1].report
    spent = np.sum(report["spending"]["down"]) + np.sum(report["spending"]["up"])
    assert spent == pytest.approx(float(results["corrupted"][1].mean()), rel=0.1)

    before = contents(Path("found"))
    assert "another adversary" in command("attack", "attack.toml", "--out", "found")[1]
    assert train_spec("attack.toml", "found", steps=30).members[1].report == report
    assert results["trained_at"][1].item().endswith("epsilon=0.1")
    assert "names an adversary" in command("attack", "play.toml", "--out", "other")[1]
    assert contents(Path("found")) == before

    # Trials of one adversary are never passed off as another's.
    stored = json.loads(Path("found/adversary.json").read_text())
    stored["members"][0]["parameters"]["hidden"][0][0] += 1
    Path("found/adversary.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="played"):
        jaxbai.run_spec("play.toml", "played")


def test_an_interrupted_training_goes_on_to_the_same_adversaries(tmp_path, monkeypatch, caplog):
    def once(*arguments):
        monkeypatch.setattr(training, "train", interrupt)
        return whole(*arguments)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    def train(epsilon=(0.05, 0.1), out=tmp_path):
        return jaxbai.train(ARMS, "naive", epsilon, steps=3, restarts=2, out=out)

    whole = training.train
    monkeypatch.setattr(training, "train", once)
    with pytest.raises(KeyboardInterrupt):
        train()
    with pytest.raises(InputError, match="no trained adversary"):
        Learned(tmp_path)
    with pytest.raises(InputError, match="another adversary"):
        train([0.05, 0.09])
    monkeypatch.setattr(training, "train", once)
    with jax.log_compiles():
        resumed = train()
    assert "Compiling" not in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["adversary.json"]

    monkeypatch.undo()
    monkeypatch.setattr(attacks, "_at_once", lambda: 2)  # as on an accelerator
    for one, other in zip(resumed.members, train(out=None).members, strict=True):
        np.testing.assert_allclose(one.attack.policy.output, other.attack.policy.output, atol=1e-4)


def test_a_blind_table_gets_a_chosen_arm_picked_by_a_users_learner(tmp_path, monkeypatch):
    options = {"target": 17, "policy": "table", "reads": False, "out": tmp_path} | QUICK
    trained = jaxbai.train(ARMS, Greedy(), 0.02, **options)
    assert trained.table()["target"].item() == 1
    assert (jaxbai.run(bai.Ladder(32), Greedy(), trained.adversary, 0.02)["rank"] == 17).all()

    # The folder is read again only while the learner's code is the same.
    assert jaxbai.train(ARMS, Greedy(), 0.02, **options).table().equals(trained.table())
    monkeypatch.setattr(
        Greedy, "update", lambda _, key, view, state: (bai.Decision(view.top(key, 2), True), state)
    )
    with pytest.raises(InputError, match="another adversary"):
        jaxbai.train(ARMS, Greedy(), 0.02, **options)


def test_the_relaxation_alone_finds_how_to_fool_a_learner():
    trained = jaxbai.train(ARMS, "naive", 0.1, method="relaxed", **QUICK)
    assert np.mean(trained.members[0].report["curves"][:, 0]) < 20
    assert trained.table()["rank"].item() >= 28


def test_a_few_flips_make_rucb_play_the_worse_arm_for_good():
    arms, settings = dueling.Arithmetic(2, 0.2), {"horizon": 3000, "budget": 25}
    trained = jaxbai.train(arms, "rucb", steps=30, restarts=4, **settings)
    assert trained.table()["regret"].item() > 0.9 * 0.4 * 3000
    assert 0 < trained.members[0].report["spending"]["flips"][-1] <= 25
    assert len(plots.spending(trained).axes[0].lines) == 2


def test_training_that_diverges_says_so_and_keeps_the_best():
    wild = optax.chain(
        optax.noisy_sgd(0.01, key=0),
        optax.scale_by_schedule(lambda t: jnp.where(t > 14, jnp.nan, 1)),
    )
    with pytest.warns(RuntimeWarning, match="diverged"):
        trained = jaxbai.train(ARMS, Greedy(), 0.1, optimiser=wild, **QUICK)
    report = trained.members[0].report
    assert report["diverged"]
    assert report["mean"] >= report["curves"][:, :8].max() - 1
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(trained.members[0].attack))


def test_tuning_prefers_the_threshold_that_noise_cannot_trip():
    learner = bai.RobustElimination(shift_threshold=[0.01, 3.0])
    tuned = jaxbai.tune(bai.Ladder(30, sigma=0.5), learner, 0.1, trials=250, steps=10, restarts=2)
    assert tuned.learner.shift_threshold == 3
    assert tuned.table["rank"][0] > 13 > 9 >= tuned.table["rank"][1]


def test_drift_passes_the_guarantee_only_where_there_is_noise():
    arms = bai.Ladder(200, sigma=[0.1, 0.3])
    ranks = jaxbai.run(arms, "robust-elimination", "drift", 0.1, trials=50)["rank"].squeeze()
    assert (ranks[0] == 56).all()
    assert (ranks[1] > 56).all()


@pytest.mark.parametrize("game", ["best-arm", "dueling"])
def test_adversaries_saved_in_format_1_open_whole(game):
    stored = json.loads((STORED / "adversary-1" / f"{game}.json").read_text())["members"][0]
    (member,) = Learned(STORED / "adversary-1" / f"{game}.json").members
    assert member.report == stored["report"]
    for name, values in stored["parameters"].items():
        np.testing.assert_array_equal(getattr(member.attack.policy, name), values)


def test_a_stored_adversary_plays_as_it_did_when_it_was_saved():
    learned = Learned(STORED / "adversary-1/best-arm.json")
    ranks = jaxbai.run(ARMS, "robust-elimination", learned, [0.05, 0.1])["rank"]
    assert float(ranks.sel(epsilon=0.1).mean()) == pytest.approx(
        learned.members[0].report["mean"], 0.02
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: "[]", "not an adversary that"),
        (lambda text: text.replace('_version": 1', '_version": 2'), "Upgrade"),
        (lambda text: text.replace('"reads": true', '"reads": false'), "shape"),
        (lambda text: text.replace('"parameters"', '"weights"'), "damaged"),
    ],
)
def test_a_bad_file_is_named(change, message, tmp_path):
    file = Path(shutil.copy(STORED / "adversary-1/best-arm.json", tmp_path / "adversary.json"))
    file.write_text(change(file.read_text()))
    with pytest.raises(InputError, match=message):
        Learned(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "regret"}, "Unknown objective"),
        ({"objective": "target"}, "Give both"),
        ({"target": 31}, "from 1 to 30"),
        ({"objective": "guarantee", "learner": "lucb"}, "promises no rank"),
        ({"method": "relaxed", "learner": "lucb"}, "no relaxation"),
        ({"policy": "tabel"}, "Did you mean 'table'"),
        ({"step": 3}, "Unknown"),
        ({"optimiser": optax.lbfgs()}, "only gradients"),
        ({"steps": 10**7, "restarts": 1000}, "max_hours"),
        ({"restarts": 0}, "restarts"),
        ({"optimiser": "adam"}, "optax"),
        ({"epsilon": None}, "needs epsilon"),
        (
            {"arms": dueling.Arithmetic(2), "learner": "rucb", "epsilon": None, "horizon": 9},
            "budget",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path):
    given = {"arms": ARMS, "learner": "robust-elimination", "epsilon": 0.1} | options
    with pytest.raises(InputError, match=message):
        jaxbai.train(**given, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_adversary_of_one_game_is_refused_in_the_other():
    with pytest.raises(InputError, match="trained for the dueling game"):
        jaxbai.run(ARMS, "naive", Learned(STORED / "adversary-1/dueling.json"), 0.1)
    with pytest.raises(InputError, match="path"):
        jaxbai.run(ARMS, "naive", "learned", 0.1)
    assert isinstance(
        Learned(STORED / "adversary-1/dueling.json").members[0].attack, attack.DuelAttack
    )


def test_each_cell_meets_the_member_that_was_trained_nearest(tmp_path):
    (first,), members = Learned(STORED / "adversary-1/best-arm.json").members, []
    for size, sigma in [(10, 1.0), (10, 0.1), (500, 1.0), (500, 0.1)]:
        traits = first.traits | {"arms.num_arms": size, "arms.sigma": sigma}
        members.append(first._replace(traits=traits, report={"at": {"K": size, "sigma": sigma}}))
    both = [Learned(members=members, label="grid"), Learned(STORED / "adversary-1/best-arm.json")]
    for arms, at in [
        (bai.Ladder(400), "K=500, sigma=0.1"),
        (bai.Means([0, 1], 2.0), "K=10, sigma=1.0"),
    ]:
        manifest = jaxbai.Sweep(arms, "naive", both, 0.1).manifest
        assert manifest["cells"][0]["facts"]["trained_at"] == at
    assert manifest["axes"]["adversary"] == ["learned(label=grid)", "learned(label=best-arm.json)"]


@pytest.mark.parametrize(
    ("adversary", "settings", "message"),
    [
        (lambda path: Learned(path), {}, "budget = 25"),
        (lambda path: Learned(path), {"budget": float("inf")}, "hours"),
        (lambda path: attack.Trained.load(path), {}, "Pass its `.adversary`"),
        (lambda path: attack.Drift(), {}, "does not play"),
    ],
)
def test_a_dueling_sweep_refuses_what_it_cannot_play_fairly(adversary, settings, message):
    adversary = adversary(STORED / "adversary-1/dueling.json")
    with pytest.raises(InputError, match=message):
        jaxbai.Sweep(dueling.Arithmetic(2), "rucb", adversary, horizon=10**12, **settings)
