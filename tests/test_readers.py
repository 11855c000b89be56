"""Users' tables, logs, ballots and specs: clean, as people save them, and broken."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import jaxbai
from jaxbai import Battles, InputError, MatrixFile, PrefLib, Table, dueling
from jaxbai.data import kinds, numerals, tables, text, wins
from jaxbai.sweep.spec import read_spec

A, B, C = "Señor Café", "NA", "=1+1"
TABLES = {  # each has the means 0.75, 0.5 and 0.25, after an offset
    "means": [["arm", "mean", "sd"], [B, 0.5, 0.1], [A, 0.75, 0.2], [C, 0.25, 0.1]],
    "observations": [["variant", "score"], [B, 0.25], [A, 0.75], [C, 0.25], [B, 0.75], [C, 0.25]],
    "successes": [["name", "clicks", "views"], [B, 5, 10], [A, 1, 1], [C, 2, 8], [A, 2, 3]],
    "failures": [["arm", "wins", "losses"], [B, 5, 5], [A, 3, 1], [C, 2, 6]],
    "ratings": [["item", "2 stars", "0 stars", "1 star"], [B, 1, 3, 0], [A, 1, 2, 1], [C, 0, 3, 1]],
}
PAIRS = [(A, B), (B, A), (A, C), (C, B), (B, C), (C, C)]
WON = [1, 0.5, 1, 0, 0.5, 1]
LOGS = {
    "arena": (["model_a", "model_b", "winner"], {1: "model_a", 0: "model_b", 0.5: "tie (bothbad)"}),
    "sides": (["left", "right", "winner"], {1: "left", 0: "Right", 0.5: "tie"}),
}
LOGS = {
    form: [header, *([*pair, words[won]] for pair, won in zip(PAIRS, WON, strict=True))]
    for form, (header, words) in LOGS.items()
} | {
    "names": [
        ["a", "b", "result"],
        *([a, b, {1: a, 0: b, 0.5: "draw"}[w]] for (a, b), w in zip(PAIRS, WON, strict=True)),
    ],
    "flags": [
        ["model_a", "model_b", "winner_model_a", "winner_model_b", "winner_tie"],
        *([*p, *(int(w == v) for v in (1, 0, 0.5))] for p, w in zip(PAIRS, WON, strict=True)),
    ],
    "counts": [["winner", "loser", "count"], [A, B, 3], [B, A, 1], [A, C, 2], [B, C, 6], [C, B, 2]],
    "chances": [["", A, B, C], [A, 0.5, 0.75, 1.0], [B, 0.25, 0.5, 0.75], [C, 0, 0.25, 0.5]],
    "triangle": [["", A, B, C], [A, 0.5, 0.75, 1.0], [B, "", 0.5, 0.75], [C, "", "", 0.5]],
    "wins": [["model", C, A, B], [A, 9, "", 3000], [B, 1.5, 1000, ""], [C, "", 0, 0.5]],
}
CHANCES = [[0.5, 0.75, 1], [0.25, 0.5, 0.75], [0, 0.25, 0.5]]


def lines(rows, separator=",", number=str):
    cells = ([number(c) if isinstance(c, float) else str(c) for c in row] for row in rows)
    return "".join(separator.join(row) + "\n" for row in cells)


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [["Results"], [], *rows]:
        book.active.append(row)
        for cell in book.active[book.active.max_row]:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(path := path.with_suffix(".xlsx"))
    return path


def frame(path, rows):
    cells = [[np.nan if cell == "" else cell for cell in row] for row in rows[1:]]
    return pd.DataFrame(cells, columns=rows[0]).set_index(rows[0][0])


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def upper(rows):
    return [[c if c in (A, B, C) else c.upper() for c in rows[0]], *rows[1:]]


SAVED = {
    "clean": lambda path, rows: save(path, lines(rows)),
    "german": lambda path, rows: save(
        path, lines(rows, ";", lambda x: str(x).replace(".", ",")).encode("cp1252")
    ),
    "bom": lambda path, rows: save(path, lines(rows).replace("\n", "\r\n").encode("utf-8-sig")),
    "unicode-text": lambda path, rows: save(path, lines(rows, "\t").encode("utf-16")),
    "case": lambda path, rows: save(path, lines(upper(rows), ", ")),
    "title": lambda path, rows: save(path, f"Our test, by arm\n\n{lines(rows)}\n,,\n".lstrip()),
    "gaps": lambda path, rows: save(path, lines(rows).replace("\n", "\n\n,,\n")),
    "percent": lambda path, rows: save(path, lines(rows, number=lambda x: f"{x:.0%}")),
    "workbook": workbook,
    "frame": frame,
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("form", TABLES)
def test_rewards_read_the_same_however_they_were_saved(form, way, tmp_path):
    reader = kinds.reader_for(SAVED[way](tmp_path / "data.csv", TABLES[form]), {})
    arms = reader.build()
    assert isinstance(reader, Table)
    assert (arms.names.tolist(), arms.means.tolist()) == ([A, B, C], [0.75, 0.5, 0.25])
    expected = {"means": [0.04, 0.01, 0.01], "observations": [0, 1 / 16, 0]}
    expected["ratings"] = [11 / 16, 3 / 4, 3 / 16]
    np.testing.assert_allclose(arms.rewards.sigma**2, expected.get(form, [3 / 16, 1 / 4, 3 / 16]))


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("form", LOGS)
def test_preferences_read_the_same_however_they_were_saved(form, way, tmp_path):
    if (form, way) == ("wins", "percent"):
        way = "clean"  # half a win is no percentage
    rows = LOGS[form]
    if way == "title" and form in ("chances", "triangle", "wins"):
        rows, way = [["Our test"], [], *rows], "clean"
    arms = kinds.reader_for(SAVED[way](tmp_path / "data.csv", rows), {}).build()
    order = [arms.find(name) for name in (A, B, C)]
    np.testing.assert_allclose(arms.preferences[order][:, order], CHANCES)


@pytest.mark.parametrize(
    ("content", "fields", "means"),
    [
        ('arm,mean\na,"1,234.5"\nb,\u22121e3\n', {}, [1234.5, -1000]),
        ("arm;mean\na;1.234,5\nb;1 000\n", {}, [1234.5, 1000]),
        ("arm;mean\na;1.234\nb;1\n", {"decimal": ","}, [1234, 1]),
        ("arm;mean\na;1,234\nb;1\n", {}, [1.234, 1]),
        ('arm,clicks,views\na,20,"1,000"\nb,1,100\n', {}, [0.02, 0.01]),
        ("arm;clicks;views\na;20;1.000\nb;1;100\n", {}, [0.02, 0.01]),
        ("group,converted\na,TRUE\nb,no\nb,Yes\n", {}, [1, 0.5]),
        ("x,ms,mean\na,3,1\nb,5,2\n", {"arm": "X", "mean": "ms", "best": "lowest"}, [-3, -5]),
        ("arm,bad,fine\na,1,3\nb,1,1\n", {"ratings": {"bad": -1, "fine": 1}}, [0.5, 0]),
        (",value\na,2\n# a remark\nb,1\n", {}, [2, 1]),
    ],
)
def test_numbers_and_columns_as_people_write_them(content, fields, means, tmp_path):
    arms = Table(save(tmp_path / "data.csv", content), **fields).build()
    assert (arms.names.tolist(), arms.means.tolist()) == (["a", "b"], means)


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (Table, "arm;mean\na;1.234\nb;1\n", "row 2.*may be 1.234 or 1234.*decimal"),
        (Table, "arm;clicks;views\na;1;1,000\nb;1;5\n", "row 2.*may be 1000 or 1"),
        (Table, "arm;mean\na;0.5\nb;0,25\n", "row 3.*other decimal mark"),
        (Table, "arm,mean\na,0,5\nb,0,25\n", "row 2, has 3 cells.*decimal comma"),
        (Table, "arm,mean\na,5%\nb,6\n", "row 3.*percent sign"),
        (Table, "arm,reward\na,1\n\nb,\n", "row 4, column 'reward', is empty"),
        (Table, "arm,mean\na,1\nb,nan\n", "row 3.*'nan', which is not a number"),
        (Table, "arm,mean\na,1\n,2\n", "row 3.*Name the arm"),
        (Table, "arm,mean\na,1\nb,2\na,3\n", "row 4.*a second mean"),
        (Table, "arm,reward\nab,1\nab,2\nAB,3\n", "row 4.*'AB', and row 2 holds 'ab'"),
        (Table, "arm,mean\na,1\nb,2\nTotal,3\n", "row 4.*summary"),
        (Table, "arm,wins,n\na,1,2\nb,3,2\n", "row 3.*more successes than trials"),
        (Table, "arm,wins,n\na,0.5,2\nb,1,2\n", "row 2.*whole number"),
        (Table, "arm,wins,n\na,0,0\nb,1,2\n", "row 2.*all 0"),
        (Table, "arm,mean,sd\na,1,1\nb,2,-1\n", "row 3.*negative"),
        (Table, "arm,rating,count\na,1,9\na,2,1\nb,1,1\n", "also the column 'count'"),
        (Table, "arm,1,2,4\na,1,9,1\nb,2,1,1\n", "Say which hold the rewards"),
        (Table, "name,model,mean\na,x,1\nb,y,2\n", "'name', 'model'. Set `arm`"),
        (Table, "thing,mean\na,1\nb,2\n", "Set `arm` to one of: thing"),
        (Table, 'arm,mean\n"a,1\nb,2\n', "row 2.*stray quotation mark"),
        (Table, "arm,mean\na,1\nb,1\n", "All arms have tied means"),
        (Table, "arm,mean\n", "no rows"),
        (Table, "x,y\n1,2\n", "no header row.*x, y"),
        (Table, b"\x81\x8d\x00\xff\x90", "Save it as UTF-8"),
        (Battles, "left,right,winner\nx,y,left\nx,y,z\n", "row 3.*'z'"),
        (Battles, "left,right,winner\nx,y,1\nx,y,0\n", "row 2.*side that won"),
        (Battles, "model_a,model_b,winner\nA,B,A\nB,A,A\n", "row 3.*both a side and an arm"),
        (Battles, "winner,loser\nx,y\ntie,y\n", "row 3.*a tie"),
        (Battles, lines([LOGS["flags"][0], ["x", "y", 1, 1, 0]]), "row 2.*one 1"),
        (Battles, "winner,loser\nx,y\nx,z\n", "1 of 3 pairs.*y with z.*bradley-terry"),
        (Battles, "winner,loser\nx,y\ny,z\nz,x\n", "x beats the most, but not z.*copeland"),
        (Battles, "winner,loser\n" + lines([i, "x"] for i in range(1000)), "1,001 arms"),
        (MatrixFile, ",x,y\nx,0,5\ny,,0\n", "y against x is nan"),
        (MatrixFile, ",x,y\nx,0.5,55\ny,0.45,0.5\n", r"P\[x, y\] = 55"),
        (MatrixFile, ",x,y\nx,0,5\ny,3,0\nTotal,3,5\n", "totals"),
    ],
)
def test_an_unclear_file_is_refused_by_row_and_cause(reader, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        reader(save(tmp_path / "data.csv", content)).build()


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        for name, means in (("May", [1, 2]), ("June", [4, 3])):
            pd.DataFrame({"arm": [7, 8], "mean": means}).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="May, June"):
        Table(path).build()
    assert Table(path, sheet="June").build().names.tolist() == ["7", "8"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "data.csv").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MB"):
        Battles(path).build()


CELLS = ["x", "é", "", " ", "1", "arm", " arm", "#", '"a,b"', '"a""\r\n"', '""', ' "a"', 'a"', '"a']
ROWS = st.lists(st.sampled_from(CELLS[:2] * 20 + CELLS), min_size=3, max_size=3).map(",".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["", "title\n\n", '"long\ntitle"\n']),
    st.lists(
        st.one_of(ROWS, ROWS, ROWS, st.sampled_from(["", "#,,", "x,y", "arm,b,c"])), max_size=4
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_the_quick_way_reads_what_the_careful_one_does(tmp_path_factory, title, rows, end):
    def filled(frame):
        cells = {row: [text.tidy(cell) for cell in each] for row, *each in frame.itertuples()}
        return {row: each for row, each in cells.items() if any(each)}

    path = save(tmp_path_factory.getbasetemp() / "t.csv", title + end.join(["arm,b,c", *rows]))
    try:
        sheet = tables.read_table(path, ["arm"])
    except InputError:
        return
    if (quick := sheet.quickly([2, 1])) is not None:
        assert filled(quick) == filled(sheet._replace(quickly=None).cells([2, 1]))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("0123456789" * 2 + ".,-+e _x%", max_size=6), st.sampled_from(",;"))
def test_plain_numbers_are_read_as_others_are(cell, delimiter):
    if (quick := numerals.plain([cell], delimiter, None)) is not None:
        assert quick == numerals.number(cell, "," if delimiter == ";" else ".")


def test_a_long_log_gives_the_counts_of_a_plain_loop(tmp_path):
    rng, counts = np.random.default_rng(0), np.zeros((9, 9))
    rows = np.c_[rng.integers(9, size=(5000, 2)), rng.integers(3, size=5000)]
    for left, right, side in rows[rows[:, 0] != rows[:, 1]]:
        counts[left, right] += (1, 0, 0.5)[side]
        counts[right, left] += (0, 1, 0.5)[side]
    cells = (
        [a, "x" * 200_000 * (i == 7), b, ("left", "right", "tie")[s]]
        for i, (a, b, s) in enumerate(rows)
    )
    path = save(tmp_path / "log.csv", "left,chat,right,winner\n" + lines(cells))
    np.testing.assert_array_equal(Battles(path).read().counts, counts)
    decided = (rows[:, 0] != rows[:, 1]) & (rows[:, 2] < 2)
    assert Battles(path, ties="drop").read().counts.sum() == decided.sum()


def test_the_fill_is_the_likeliest_and_leaves_played_pairs_alone():
    counts = np.array([[0, 70, 0, 45], [30, 0, 60, 0], [0, 40, 0, 80], [5, 0, 20, 0.0]])
    loss = lambda s: -(counts * special.log_expit(s[:, None] - s)).sum()  # noqa: E731
    scores = optimize.minimize(loss, np.zeros(4)).x
    filled = MatrixFile(values=counts, fill="bradley-terry").build().preferences
    assert filled[[0, 1, 0], [1, 2, 3]] == pytest.approx([0.7, 0.6, 0.9])
    assert filled[[0, 1], [2, 3]] == pytest.approx(special.expit(scores[:2] - scores[2:]), abs=1e-4)
    chain = np.eye(30, k=1) * 1e6  # no arm ever beat the one before it
    assert (np.diff(wins.bradley_terry(chain)) < -5).all()
    with pytest.raises(InputError, match="No chain of comparisons links 0, 1"):
        MatrixFile(values=np.kron(np.eye(2), [[0, 3], [2, 0]]), fill="bradley-terry").build()


def test_a_frames_labels_must_match():
    with pytest.raises(InputError, match="rows a, b but the columns b, c"):
        dueling.Matrix(pd.DataFrame([[0.5, 0.6], [0.4, 0.5]], ["a", "b"], ["b", "c"])).build()


BALLOTS = f"""# DATA TYPE: toi
# NUMBER VOTERS: 10
# ALTERNATIVE NAME 1: {A}
# ALTERNATIVE NAME 2: {B}
# ALTERNATIVE NAME 3: {C}
5: 1,{{2, 3}}
3: 2,1
2: 3
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_ballots_by_hand(encoding, tmp_path):
    path = save(
        tmp_path / "vote.toi", f"Our vote\n\n{BALLOTS}".replace("\n", "\r\n").encode(encoding)
    )
    assert PrefLib(path).read().names == [A, B, C]
    assert PrefLib(path).read().counts.tolist() == [[0, 6, 8], [4, 0, 5.5], [2, 4.5, 0]]
    assert PrefLib(path, "skip").read().counts.tolist() == [[0, 5, 5], [3, 0, 2.5], [0, 2.5, 0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2: 3\n", "", "VOTERS: 10, but holds 8"),
        ("2,1", "2,4", "line 7, names option 4 but no"),
        ("2,1", "2,2", "line 7, names option 2 twice"),
        ("3: 2,1", "3,2,1", "line 7, holds '3,2,1'"),
        ("toi", "toc", "line 7, must rank all 3"),
    ],
)
def test_bad_ballots_are_refused_by_line(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        PrefLib(save(tmp_path / "vote.toi", BALLOTS.replace(old, new))).build()


SPEC = f"""game = "dueling"
horizon = 100
[arms]
name = "battles"
path = "{A}.csv"
[[learner]]
name = "rucb"
alpha = 0.75
"""


@pytest.mark.parametrize(
    "content",
    [
        SPEC.replace("\n", "\r\n\r\n").encode("cp1252"),
        SPEC.encode("utf-16"),
        SPEC.replace("game", "Game").replace("rucb", "RUCB").replace("[arms]", "[ARMS]"),
        SPEC.replace("dueling", "Dueling").replace("path", "Path").replace("name", "Name"),
    ],
)
def test_a_spec_reads_the_same_however_it_was_saved(content, tmp_path):
    save(tmp_path / f"{A}.csv", lines(LOGS["arena"]))
    spec = read_spec(save(tmp_path / "saved.toml", content))
    assert spec == read_spec(save(tmp_path / "clean.toml", SPEC))
    assert jaxbai.Sweep(**spec).manifest["cells"][0]["facts"]["winner"] == A


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0,75", "line 8.*decimals with a point"),
        ("0.75", "75%", "line 8.*write 0.05"),
        ("game", "My sweep\ngame", "line 1.*title or a comment with #"),
        ('"rucb"', "\u201crucb\u201d", "line 7.*straight quotation"),
        ('path = "', 'path = "C:\\data\\', "line 5.*with /"),
        ("horizon = 100", "horizon = 100\nHorizon = 5", "horizon twice"),
    ],
)
def test_an_unclear_spec_is_refused_by_line_and_cause(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_spec(save(tmp_path / "spec.toml", SPEC.replace(old, new)))
