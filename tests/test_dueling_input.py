"""Preference matrices, their files, and dueling sweeps through the command line."""

import numpy as np
import pandas as pd
import pytest

import jaxbai
from jaxbai import InputError, bai, dueling

TABLE = [[0.5, 0.45, 0.7], [0.55, 0.5, 0.6], [0.3, 0.4, 0.5]]
SPEC = """
game = "dueling"
trials = 20
horizon = [300, 1e4]

[arms]
name = "arithmetic"
num_arms = 4

[[learner]]
name = "wiwr"
exploration = 2

[[adversary]]
name = "none"

[[adversary]]
name = "reversal"
until = 200
"""


@pytest.mark.parametrize(
    "arms",
    [
        dueling.Arithmetic(136),
        dueling.Arithmetic(11, 0.05),
        dueling.BradleyTerry(),
        dueling.BradleyTerry(strengths=[3, 1, 2]),
        dueling.Cyclic(7),
        dueling.Random(30, seed=3),
    ],
)
def test_recipes_make_matrices_whose_first_arm_wins(arms):
    built = arms.build()
    np.testing.assert_allclose(built.preferences + built.preferences.T, 1, atol=1e-15)
    assert built.winner == 0
    assert (built.gaps[1:] > 0).all()


def test_recipes_have_their_formulas():
    assert dueling.BradleyTerry(strengths=[3, 1]).build().preferences[0, 1] == 0.75
    ring = [[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]]
    np.testing.assert_allclose(dueling.Cyclic().build().preferences[1:, 1:], ring)
    assert dueling.Random(50, gap=0.2).build().gaps[1:].min() >= 0.2
    frame = pd.DataFrame(TABLE, list("abc"), list("abc"))[list("cab")]
    assert dueling.Matrix(frame).build().names[dueling.Matrix(frame).build().winner] == "b"
    rounded = dueling.Matrix([[0, 0.56], [0.45, np.nan]]).build().preferences
    np.testing.assert_allclose(rounded, [[0.5, 0.555], [0.445, 0.5]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[0.5, 0.6, 0.7], [0.4, 0.5, 0.6]], "square.*2 rows.*row 0.*3 entries"),
        ([[0.5, 0.6], [0.4]], "row 1"),
        ([[0.5, 60], [40, 0.5]], r"P\[0, 1\] = 60.*from 0 to 1"),
        ([[0.5, np.nan], [0.4, 0.5]], r"P\[0, 1\] = nan"),
        ([[0.5, 0.6], [0.45, 0.5]], r"P\[0, 1\] = 0.6 and P\[1, 0\] = 0.45 must sum to 1"),
        ([[0.5, 0.6012], [0.4, 0.5]], "must sum to 1"),
        ([[0.7, 0.6], [0.4, 0.5]], "beats itself"),
        ([[0.5, 0.5], [0.5, 0.5]], "no Condorcet winner"),
        ([[0.5, 0.6, 0.4], [0.4, 0.5, 0.6], [0.6, 0.4, 0.5]], "Arm 0 beats the most, but not 2"),
        ([[0.5, "x"], [0.4, 0.5]], "one number"),
        ([[0.5]], "two arms"),
        ([0.5, 0.6], "rows of numbers"),
    ],
)
def test_a_bad_matrix_is_refused_by_entry(values, message):
    with pytest.raises(InputError, match=message):
        dueling.Matrix(values).build()


@pytest.mark.parametrize(
    ("text", "winner"),
    [
        ("0.50 0.45 0.70\n0.55  0.50 0.60 \n0.30 0.40 0.50\n", "1"),
        ("# three rankers\r\n0.5, 0.45, 0.7\r\n\r\n0.55, 0.5, 0.6\r\n0.3, 0.4, 0.5", "1"),
        (",0,1,2\n0,0.5,0.45,0.7\n1,0.55,0.5,0.6\n2,0.3,0.4,0.5\n", "1"),
        ("\ufeffChances;;;\n;NA;é b;c\nNA;;0,45;0,7\né b;0,55;;0,6\nc;0,3;0,4;\n", "é b"),
        ("arm\tC\tA\tB\na\t70%\t-\t45%\nb\t60%\t55%\t-\nc\t-\t30%\t40%\n", "b"),
        ('"a" "b" "c"\n"a" 0.5 0.45 0.7\n"b" 0.55 0.5 0.6\n"c" 0.3 0.4 0.5\n', "b"),
        ("a,b,c\n0.5,0.45,0.7\n0.55,0.5,0.6\n0.3,0.4,0.5\n", "b"),
        ('"x; y",0.5,0.45,0.7\n"=1+1",0.55,0.5,0.6\nz,0.3,0.4,0.5\n', "=1+1"),
    ],
)
def test_a_file_reads_as_people_save_it(text, winner, tmp_path):
    (tmp_path / "matrix.txt").write_text(text, encoding="utf-8", newline="")
    built = jaxbai.MatrixFile(tmp_path / "matrix.txt").build()
    np.testing.assert_allclose(built.preferences, TABLE)
    assert built.names[built.winner] == winner


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no matrix"),
        ("0.5,0.6\n0.4,0.5x\n", "row 2 holds '0.5x'"),
        ("0.5,0.45,0.7\n0.55,0.5\n0.3,0.4,0.5\n", "row 2 of the file has 2"),
        (",a,b\na,0.5,0.6\nc,0.4,0.5\n", "'c' has a row, but no column"),
    ],
)
def test_a_bad_file_is_refused_by_row(text, message, tmp_path):
    (tmp_path / "matrix.csv").write_text(text)
    with pytest.raises(InputError, match=f"matrix.csv: .*{message}"):
        jaxbai.MatrixFile(tmp_path / "matrix.csv").build()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"horizon": None}, "horizon must be a whole number"),
        ({"horizon": 10**16}, "horizon must be"),
        ({"budget": -1}, "budget must be"),
        ({"model": "strong"}, "Unknown model"),
        ({"epsilon": 0.1}, "Unknown dueling setting 'epsilon'"),
        ({"learner": "robust-elimination"}, "Unknown learner"),
        ({"learner": bai.Naive()}, "no dueling learner|best-arm game"),
        ({"adversary": bai.Optimistic()}, "no dueling adversary"),
        ({"learner": dueling.Wiwr(-1)}, "exploration must be"),
        ({"adversary": dueling.Favour(arm=9)}, "arm must be"),
        ({"adversary": dueling.Reversal(start=9, until=5)}, "until must be"),
        ({"arms": dueling.Arithmetic(12, 0.05)}, "past 1"),
        ({"arms": dueling.Arithmetic(10**6)}, "num_arms must be"),
        ({"arms": dueling.Random(1000), "horizon": range(1, 10**5)}, "arms would take 800.0 GB"),
        ({"arms": np.array(TABLE)}, r"Matrix\("),
        ({"trials": 4 * 10**9, "seed": range(9), "max_hours": 1e9}, 'GB of memory.*"summary"'),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(given, message, tmp_path):
    good = {"arms": dueling.Arithmetic(), "learner": "wiwr", "horizon": 100, "out": tmp_path / "o"}
    with pytest.raises(InputError, match=message):
        jaxbai.run(**good | given)
    assert not (tmp_path / "o").exists()


def test_a_spec_runs_resumes_exports_and_plots(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC.replace("trials = 20", "trials = 7"))
    assert command("run", "spec.toml", "--out", "o")[0] == 0
    (tmp_path / "spec.toml").write_text(SPEC)
    assert command("run", "spec.toml", "--out", "o")[0] == 0
    results = jaxbai.load("o")
    assert results.identical(jaxbai.run_spec("spec.toml"))
    for horizon in (300, 10_000):
        cell = results.sel(horizon=horizon)
        for name in ("regret", "corruption", "winner_corruption"):
            assert (cell[f"{name}_curve"].sel(time=horizon) == cell[name]).all()
    assert results["regret_curve"].sel(horizon=300, time=1000).isnull().all()

    assert command("export", "o", "o.csv")[0] == 0
    rows = pd.read_csv("o.csv")
    assert (
        " ".join(rows)
        == "learner adversary trial horizon regret corruption winner_corruption status"
    )
    np.testing.assert_allclose(rows["regret"], results["regret"].values.ravel())
    status, printed = command("plot", "o")
    assert (status, printed.count(".png")) == (0, 4)


@jaxbai.record
class Hasty(dueling.Rucb):
    """Leaps to the end as soon as it can leap at all."""

    def leap(self, key, state, time, room):
        return dueling.Leap(state.leader, state.leader, room.duels)

    def reach(self, state, time, limit):
        return limit * (time > 3)


def test_the_checks_pass_sound_players_and_name_what_others_break():
    assert dueling.check_learner(dueling.Rucb()) is None
    with pytest.raises(InputError, match=r"Hasty.s mean regret is .* with leaps"):
        dueling.check_learner(Hasty())
    with pytest.raises(InputError, match="chances were not from 0 to 1"):
        dueling.check_adversary(lambda key, view: dueling.Rule(2.0))
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="other code each time"):
        dueling.check_adversary(lambda key, view: dueling.Rule(rng.random()))
