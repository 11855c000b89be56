"""Grids, the store and exports."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import COLUMNS, SPEC, contents, noisy

import jaxbai
from jaxbai import bai


def test_a_trial_depends_on_its_seed_and_number_alone():
    alone = noisy(0.1, arms=bai.Ladder(70, sigma=2.0), trials=100)
    padded = noisy(arms=bai.Ladder([70, 400], sigma=2.0), trials=700, seed=[5, 0])
    padded = padded.sel(num_arms=70, epsilon=0.1, trial=slice(99))
    for name in COLUMNS:
        np.testing.assert_array_equal(alone[name], padded[name].sel(seed=0))
    assert (alone["rank"] != padded["rank"].sel(seed=5)).mean() > 0.5


def test_narrowing_changes_nothing():
    def unnarrowed(key, stage):
        return bai.Optimistic()(key, stage)

    results = noisy(arms=bai.Ladder(400, sigma=1.0), adversary=["optimistic", unnarrowed])
    for name in COLUMNS:
        np.testing.assert_array_equal(*results[name].squeeze())


def test_other_numbers_compile_nothing(caplog):
    noisy()
    with jax.log_compiles():
        learner = bai.RobustElimination(delta=1e-6, trim=0.45)
        noisy(
            [0, 0.02], arms=bai.Ladder(19, 2), learner=learner, adversary="none", trials=9, seed=4
        )
    assert "ompil" not in caplog.text


def test_an_axis_of_one_learner_repeats_for_the_others(tmp_path):
    learners = [bai.Naive(), bai.RobustElimination(shift_threshold=[0.5, 9])]
    results = noisy(0.1, learner=learners, trials=50, out=tmp_path)
    assert results["rank"].dims == ("learner", "adversary", "shift_threshold", "trial")
    np.testing.assert_array_equal(*results["rank"].sel(learner="naive").squeeze())
    assert (results["status"].sel(shift_threshold=9) == "ok").all()
    jaxbai.export(tmp_path, tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["shift_threshold"].fillna(0).value_counts().to_dict() == {0: 50, 0.5: 50, 9: 50}


def test_a_fixed_value_is_not_shown_under_a_swept_one():
    learners = [bai.Naive(pulls=7), bai.RobustElimination(pulls=[5, 9])]
    samples = noisy(0, learner=learners, trials=1)["samples"].squeeze().sortby("pulls")
    np.testing.assert_array_equal(samples, [[np.nan, 140, np.nan], [100, np.nan, 180]])


def test_two_learners_of_one_name_get_labels():
    results = noisy(learner=[bai.RobustElimination(), bai.RobustElimination(delta=0.5)], trials=1)
    labels = ["robust-elimination", "robust-elimination(delta=0.5)"]
    assert results["learner"].values.tolist() == labels


def test_a_stored_sweep_opens_resumes_and_grows(tmp_path, played):
    first = noisy(trials=30, out=tmp_path)
    xr.testing.assert_identical(jaxbai.load(tmp_path), first)
    xr.testing.assert_identical(noisy(trials=30, out=tmp_path), first)
    grown = noisy(trials=50, out=tmp_path)
    assert noisy(trials=10, out=tmp_path).sizes["trial"] == 10
    xr.testing.assert_identical(noisy(trials=50, out=tmp_path), grown)
    assert played == [30, 30, 20, 20]
    xr.testing.assert_identical(grown, noisy(trials=50))


def test_a_sweep_of_many_chunks_has_no_seams():
    ranks = noisy(0.1, trials=40_000)["rank"].values.ravel()
    assert ranks.min() >= 1
    assert (ranks[:16_384] != ranks[16_384:32_768]).mean() > 0.5


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:60] + bytes(20) + b[80:]])
def test_a_damaged_chunk_is_noticed_and_played_again(tmp_path, played, damage):
    whole = noisy(out=tmp_path)
    chunk = min(tmp_path.glob("chunks/*"))
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.raises(jaxbai.InputError, match="250 of its 500 trials"):
        jaxbai.load(tmp_path)
    xr.testing.assert_identical(noisy(out=tmp_path), whole)
    assert played == [250] * 3


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"epsilon": [0.05]},
        {"arms": bai.Ladder(20, sigma=2.5)},
        {"learner": bai.RobustElimination(shift_threshold=1)},
        {"sampling": "plain"},
    ],
)
def test_another_sweeps_folder_is_left_untouched(tmp_path, change):
    noisy(out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(jaxbai.InputError, match="another sweep"):
        noisy(out=tmp_path, **change)
    assert contents(tmp_path) == before


def test_changed_code_is_neither_resumed_nor_cached(tmp_path):
    target = np.arange(20) == 4

    def promote(key, stage):
        return bai.Takeover(target.copy(), up=True)

    for _ in range(2):
        assert (noisy(learner="naive", adversary=promote, out=tmp_path)["rank"] == 5).all()
    target[:] = np.arange(20) == 8
    assert (noisy(learner="naive", adversary=promote)["rank"] == 9).all()
    with pytest.raises(jaxbai.InputError, match="another sweep"):
        noisy(learner="naive", adversary=promote, out=tmp_path)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"format": "jaxbai-sweep", "format_version": 3}', "Upgrade"),
        ('{"format": "jaxbai-sweep", "format_version": 1}', "damaged"),
        ('{"name": "a web app"}', "not the manifest"),
        ("{", "damaged"),
    ],
)
def test_a_foreign_manifest_is_left_untouched(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    for attempt in (lambda: noisy(out=tmp_path), lambda: jaxbai.load(tmp_path)):
        with pytest.raises(jaxbai.InputError, match=message):
            attempt()
    assert contents(tmp_path) == {tmp_path / "manifest.json": manifest.encode()}


def test_a_sweep_saved_in_format_1_opens_whole():
    folder = Path(__file__).parent / "stored" / "format-1"
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 1
    results = jaxbai.load(folder).squeeze()
    assert results["rank"].values.tolist() == [[11] * 3, [26] * 3]
    assert results["samples"].values.tolist() == [[3762] * 3, [4521] * 3]
    assert results["guarantee"].values.tolist() == [12, 28]
    assert (results["status"] == "ok").all()


def test_a_dueling_sweep_saved_in_format_1_opens_whole(command):
    folder = Path(__file__).parent / "stored" / "format-1-dueling"
    results = jaxbai.load(folder).squeeze()
    np.testing.assert_allclose(results["regret"], [[8.25, 8.15, 10.75], [69.6, 87.25, 56.7]])
    np.testing.assert_allclose(results["regret_curve"][0, 1], [0.15, 0.9, 8.15, np.nan])

    assert command("export", folder, "curves.csv", "--curves")[0] == 0
    rows, index = pd.read_csv("curves.csv"), ["horizon", "trial", "time"]
    assert len(rows) == 3 * (3 + 4)
    assert rows["corruption"].dtype == np.int64
    for name in ("regret", "corruption", "winner_corruption"):
        expected = results[f"{name}_curve"].to_series().dropna()
        np.testing.assert_allclose(rows.set_index(index)[name][expected.index], expected)


def test_the_manifest_says_what_made_the_sweep(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC.format(trials=5))
    assert command("run", "spec.toml", "--out", "sweep")[0] == 0
    path = tmp_path / "sweep/manifest.json"
    manifest = json.loads(path.read_text())
    digest = hashlib.sha256((tmp_path / "spec.toml").read_bytes()).hexdigest()
    assert manifest["inputs"] == {"spec.toml": digest}
    assert (manifest["spec"]["seed"], manifest["spec"]["epsilon"]) == (0, [0.05, 0.1])
    assert manifest["spec"]["arms"] == {"name": "ladder", "num_arms": 20, "gap": 1, "sigma": 2}
    assert manifest["cells"][0]["facts"]["precision"] == "float32"
    here = {"jaxbai": jaxbai.__version__, "jax": jax.__version__, "device": "cpu"}
    assert manifest["made_with"] == here

    path.write_text(json.dumps(manifest | {"made_with": here | {"device": "TPU"}}))
    assert noisy(trials=5, out=path.parent).attrs["device"] == "TPU"
    noisy(trials=6, out=path.parent)
    assert jaxbai.load(path.parent).attrs["device"] == "TPU, cpu"


def test_the_manifest_has_the_hash_of_a_data_file(tmp_path):
    (table := tmp_path / "matrix.csv").write_bytes(b"0.5,0.7\n0.3,0.5\n")
    sweep = jaxbai.Sweep(jaxbai.MatrixFile(table), "wiwr", horizon=10, out=tmp_path / "sweep")
    assert sweep.manifest["inputs"] == {str(table): hashlib.sha256(table.read_bytes()).hexdigest()}


def test_overlapping_chunks_count_each_trial_once(tmp_path):
    whole = noisy(trials=100, out=tmp_path / "a", chunk=30)
    noisy(trials=100, out=tmp_path / "b", chunk=7)
    shutil.copytree(tmp_path / "b/chunks", tmp_path / "a/chunks", dirs_exist_ok=True)
    for chunk in tmp_path.glob("a/chunks/*-30-60.parquet"):
        chunk.unlink()
    xr.testing.assert_identical(jaxbai.load(tmp_path / "a"), whole)
    xr.testing.assert_allclose(jaxbai.summarise(tmp_path / "a"), jaxbai.summarise(tmp_path / "b"))
    jaxbai.export(tmp_path / "a", tmp_path / "rows.csv")
    assert pd.read_csv(tmp_path / "rows.csv")["trial"].tolist() == [*range(100)] * 2


def test_exports_hold_the_same_trials(tmp_path):
    results = noisy(out=tmp_path / "sweep", learner=["naive", "robust-elimination"])
    for kind in ("csv", "parquet", "nc"):
        jaxbai.export(tmp_path / "sweep", tmp_path / f"rows.{kind}")
    index = ["learner", "adversary", "trial", "epsilon"]
    expected = results[COLUMNS].to_dataframe(index)[COLUMNS].sort_index()
    for rows in (pd.read_csv(tmp_path / "rows.csv"), pd.read_parquet(tmp_path / "rows.parquet")):
        assert list(rows) == index + COLUMNS
        assert rows.set_index(index).sort_index().values.tolist() == expected.values.tolist()
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "rows.nc"), results)


def test_users_text_stays_text(tmp_path):
    @jaxbai.record
    class Odd:
        name = r"=1+$\oops$"

        def __call__(self, key, stage):
            return bai.Takeover(False, False)

    results = noisy(learner="naive", adversary=Odd(), trials=2, out=tmp_path)
    jaxbai.export(tmp_path, tmp_path / "rows.csv")
    assert set(pd.read_csv(tmp_path / "rows.csv")["adversary"]) == {"'" + Odd.name}
    figure = jaxbai.plot.ranks(results)
    jaxbai.plot.save(figure, tmp_path / "ranks")
    assert figure.axes[0].get_title() == Odd.name


def test_exports_and_plots_start_without_jax(python):
    script = (
        "import sys, jaxbai; jaxbai.export, jaxbai.load, jaxbai.plot.save_all\n"
        "print('jax' in sys.modules)"
    )
    assert python("-c", script).communicate()[0] == "False\n"


def test_importing_changes_nothing():
    script = (
        "import sys, jaxbai.cli; assert 'jax' not in sys.modules\n"
        "import jax; before = dict(jax.config.values)\n"
        "import jaxbai.reproduce.experiments\n"
        "same = dict(jax.config.values) == before\n"
        "jax.config.update('jax_num_cpu_devices', 3)\n"  # refused once a backend has started
        "print(same, jax.live_arrays())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True []\n"


def test_an_automatic_value_is_not_shown_under_a_swept_one(tmp_path):
    learners = [bai.Naive(), bai.RobustElimination(pulls=[5, 9])]
    samples = noisy(0, learner=learners, trials=1, out=tmp_path)["samples"].squeeze()
    np.testing.assert_array_equal(samples["pulls"], [np.nan, 5, 9])
    np.testing.assert_array_equal(samples, [[640, np.nan, np.nan], [np.nan, 100, 180]])
    figure = jaxbai.plot.samples(jaxbai.load(tmp_path))
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["5", "9", "automatic"]


def test_a_changed_global_changes_the_sampling():
    def nudge(key, stage):
        return bai.Plan(1, stage.estimates if peeks else stage.means)

    for peeks in (False, True):
        results = noisy(learner="naive", adversary=nudge, trials=1)
        assert results["sampling"] == ("plain" if peeks else "fast")


def test_code_behind_a_callback_is_never_resumed(tmp_path):
    def opaque(key, stage):
        arms = jax.pure_callback(
            np.logical_not, stage.active, stage.active, vmap_method="expand_dims"
        )
        return bai.Takeover(arms, up=False)

    noisy(learner="naive", adversary=opaque, trials=1, out=tmp_path)
    with pytest.raises(jaxbai.InputError, match="another sweep"):
        noisy(learner="naive", adversary=opaque, trials=2, out=tmp_path)


def test_own_code_resumes_under_plain_sampling(tmp_path, played):
    def attack(key, stage):
        return bai.Takeover(stage.active, up=False)

    for trials in (2, 5):
        noisy(0.1, learner="naive", adversary=attack, trials=trials, sampling="plain", out=tmp_path)
    assert played == [2, 3]


def test_a_sweep_that_stored_nothing_does_not_hold_its_folder(tmp_path):
    with pytest.raises(jaxbai.InputError, match="NaN"):
        noisy(learner="naive", adversary=lambda key, stage: bai.Forgery(True, np.nan), out=tmp_path)
    assert noisy(out=tmp_path).identical(jaxbai.load(tmp_path))


def test_sweeps_saved_in_format_2_open_whole(tmp_path):
    trials, summary = (
        Path(__file__).parent / f"stored/format-2-{k}" for k in ("trials", "summary")
    )
    ranks = [[1, 1, 2, 1, 3, 3], [1, 1, 2, 1, 3, 3]]
    assert jaxbai.load(trials)["rank"].squeeze().values.tolist() == ranks
    np.testing.assert_allclose(jaxbai.load(summary)["rank_mean"].squeeze(), np.mean(ranks, 1))
    jaxbai.export(trials, tmp_path / "rows.csv")
    picked = pd.read_csv(tmp_path / "rows.csv")["picked"].tolist()
    assert picked == ["acbd"[rank - 1] for rank in np.ravel(ranks)]
