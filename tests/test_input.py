"""The command line, and bad input from it and from Python."""

import numpy as np
import pandas as pd
import pytest

import jaxbai
from jaxbai import bai

SPEC = """
game = "best-arm"
trials = 20
epsilon = [0.05, 0.1]

[arms]
name = "ladder"
num_arms = 20

[[learner]]
name = "robust-elimination"

[[adversary]]
name = "optimistic"
"""
LADDER = 'name = "ladder"\nnum_arms = 20'


def test_run_export_and_plot(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC, encoding="utf-8-sig", newline="\r\n")
    status, printed = command("run", "spec.toml", "--out", "sweep")
    assert status == 0
    assert printed.splitlines()[2].split()[:4] == ["robust-elimination", "optimistic", "0.1", "6.0"]
    assert command("export", "sweep", "rows.csv")[0] == 0
    rows = pd.read_csv("rows.csv")
    assert rows.groupby("epsilon")["rank"].agg(list).tolist() == [[3] * 20, [6] * 20]
    assert command("plot", "sweep")[0] == 0
    assert (tmp_path / "sweep/ranks.png").exists()
    assert jaxbai.run_spec("spec.toml").identical(jaxbai.load("sweep"))


def test_list_shows_parameters_and_defaults(command):
    status, printed = command("list")
    assert status == 0
    for text in ("pkis2", "promote-worst", "shift_threshold", "delta = 1e-12", "path (required)"):
        assert text in printed


def test_a_plugin_adds_a_name(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import jaxbai\n"
        "@jaxbai.register\n"
        "def lift_last(key, stage):\n"
        "    return jaxbai.bai.Takeover(stage.rank == 20, up=True)\n"
    )
    spec = SPEC.replace("optimistic", "lift-last").replace("robust-elimination", "naive")
    (tmp_path / "spec.toml").write_text(spec)
    for _ in range(2):
        assert command("run", "spec.toml", "--out", "sweep", "--plugin", "mine.py")[0] == 0
    assert (jaxbai.load("sweep")["rank"] == 20).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.05, 0.1", "0.05, 0.2", "epsilon <= trim / 4 = 0.1225"),
        ("[0.05, 0.1]", "5", "for 5%, pass 0.05"),
        ("[0.05, 0.1]", "nan", "epsilon must be"),
        ("[0.05, 0.1]", '"5%"', "epsilon must be a number"),
        ("[0.05, 0.1]", "[]", "epsilon lists 0 values"),
        ("[0.05, 0.1]", "[0.1, 0.1]", "epsilon lists 0.1 twice"),
        ("[0.05, 0.1]", "[[0.1]]", "flat list"),
        ("[0.05, 0.1]", "0,05", "not valid TOML"),
        ("epsilon = [0.05, 0.1]", "", "gives no epsilon"),
        ("epsilon", "epsilom", "Did you mean 'epsilon'"),
        ("trials = 20", "trials = 0", "trials must be"),
        ("trials = 20", "trials = 2.5", "trials must be"),
        ("trials = 20", "trials = 5_000_000_000", "to 4,000,000,000"),
        ("trials = 20", "seed = -1", "seed must be"),
        ("trials = 20", 'sampling = "quick"', "Unknown sampling"),
        ("best-arm", "best_arm", "Did you mean 'best-arm'"),
        ("num_arms = 20", "num_arms = 1", "at least one rival"),
        ("num_arms = 20", "num_arms = 1e12", "to 1,000,000"),
        ("num_arms = 20", "num_arms = true", "num_arms must be"),
        ("num_arms = 20", "num_arm = 20", "Did you mean 'num_arms'"),
        ("num_arms = 20", "sigma = -1", "sigma must be"),
        ("num_arms = 20", "gap = 0", "gap must be"),
        ("num_arms = 20", "gap = 1e-9", "larger assumed_gap"),
        (LADDER, 'name = "means"\nvalues = [1, nan, 3]', "mean of arm 1 is nan"),
        (LADDER, 'name = "means"\nvalues = [1, 3, 1]', "Arms 0 and 2 have tied means"),
        (LADDER, 'name = "means"\nvalues = [1]', "at least one rival"),
        (LADDER, 'name = "means"\nvalues = [1, "2"]', "list of numbers"),
        (LADDER, 'name = "means"', "needs the field 'values'"),
        (LADDER, 'name = "pkis2"\npath = "gone.xlsx"', "jaxbai data fetch pkis2"),
        (LADDER, "", "`name` field"),
        ("robust-elimination", "robust_elimination", "Did you mean 'robust-elimination'"),
        ('elimination"', 'elimination"\ntrim = 0.5', "trim"),
        ('elimination"', 'elimination"\nshift_threshold = -1', "shift_threshold must be"),
        ('elimination"', 'elimination"\nloose_gap = "yes"', "true or false"),
        ('elimination"', 'elimination"\ndelta = 0', "delta must be"),
        ('elimination"', 'elimination"\npulls = 0', "pulls"),
        ("optimistic", "optimist", "Did you mean 'optimistic'"),
        ('optimistic"', 'optimistic"\nseed = 3', "above the first table"),
    ],
)
def test_a_bad_spec_is_named_and_nothing_is_written(command, tmp_path, old, new, message):
    (tmp_path / "spec.toml").write_text(SPEC.replace(old, new))
    status, printed = command("run", "spec.toml", "--out", "sweep")
    assert status == 1
    assert message in printed
    assert not (tmp_path / "sweep").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run gone.toml --out sweep", "no spec file at gone.toml"),
        ("export gone rows.csv", "holds no sweep"),
        ("export gone rows.txt", "Choose from: .csv"),
        ("plot gone", "holds no sweep"),
        ("reproduce figure-9", "Unknown experiment"),
        ("reproduce figure-4", "--pkis2"),
        ("reproduce --pkis2 gone.xlsx", "no PKIS2 file at gone.xlsx"),
        ("reproduce figure-2 --pkis2 gone.xlsx", "no PKIS2 file at gone.xlsx"),
        ("data fetch pkis", "Did you mean 'pkis2'"),
    ],
)
def test_a_bad_command_is_named_and_nothing_is_written(command, tmp_path, arguments, message):
    status, printed = command(*arguments.split())
    assert status == 1
    assert message in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": 0.2}, "0.1225"),
        ({"epsilon": 5}, "pass 0.05"),
        ({"epsilon": np.linspace(0, 0.1, 1000), "seed": range(1000)}, "1,000,000 cells"),
        ({"arms": bai.Means([0.3, 0.1 + 0.2])}, "tied"),
        ({"arms": bai.Means([1, np.inf])}, "finite"),
        ({"arms": [0.9, 0.5]}, "Means"),
        ({"learner": "robust-elimnation"}, "Did you mean"),
        ({"learner": ["naive", bai.Naive()]}, "twice"),
        ({"learner": []}, "empty"),
        ({"learner": bai.SingleStage(c=0.5)}, "c must be"),
        ({"learner": bai.RobustElimination(loose_gap=True, assumed_gap=1)}, "only one"),
    ],
)
def test_bad_arguments_are_named(change, message):
    good = {"arms": bai.Ladder(20), "learner": "robust-elimination", "adversary": "none"}
    with pytest.raises(jaxbai.InputError, match=message):
        jaxbai.run(**good | {"epsilon": 0.1} | change)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bai.RobustElimination(shift_treshold=1), "Did you mean 'shift_threshold'"),
        (lambda: bai.Ladder(K=3), "Choose from: num_arms, gap, sigma"),
        (lambda: jaxbai.plot.ranks("folder"), "jaxbai.load"),
    ],
)
def test_slips_in_python_are_named(attempt, message):
    with pytest.raises(jaxbai.InputError, match=message):
        attempt()
