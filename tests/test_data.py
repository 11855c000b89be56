"""The PKIS2 reader, on a made-up table and on the publisher's, and its download."""

import hashlib
import http.server
import threading

import numpy as np
import openpyxl
import pytest

import jaxbai
from jaxbai.bai import theory
from jaxbai.data import download, pkis2, tables

ROWS = [
    ["Regno", "Compound", "Chemotype", ">90", "ACVRL1", "GCN2(Dom.2,S8G)"],
    ["r1", "A", "amide, cyclic", "1", "50", "100"],
    ["r2", "NA", "é", "0", "0", "99.9"],
    ["r3", "C", "x", "0", "12.5", "0"],
    ["", "D", "x", "0", "50", "3"],
    ["r5", "E", "x", "0", "1", "100"],
]


def text(separator=",", number=str, rows=ROWS):
    quoted = (
        [f'"{c}"' if "," in c else number(c) if c[:1].isdigit() else c for c in r] for r in rows
    )
    return "".join(separator.join(row) + "\n" for row in quoted)


@pytest.mark.parametrize(
    "content",
    [
        text().encode(),
        text().replace("\n", "\r\n").encode("utf-8-sig"),
        text(";", lambda cell: cell.replace(".", ",")).encode("cp1252"),
        text("\t").encode("utf-16"),
        text(", ", lambda cell: cell + "%").encode(),
        ("PKIS2, S4 Table\n\n" + text().replace("\nr3", "\n,,,,,\n\nr3")).encode(),
        text().replace("Compound", "compound").replace("ACVRL1", " acvrl1 ").encode(),
    ],
    ids=["clean", "bom", "semicolons", "utf-16", "percent", "title", "case"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    arms = jaxbai.Pkis2(tmp_path / "table.csv").build()
    assert arms.names.tolist() == ["E", "C", "A"]
    np.testing.assert_allclose(arms.means, np.log([0.99, 0.875, 0.5]))


def test_a_workbook_with_full_inhibition_in_the_other_direction(tmp_path):
    book = openpyxl.Workbook()
    for row in [*ROWS, [None] * 5 + ["13"]]:
        book.active.append([float(c) if c and c[0].isdigit() else c for c in row])
    book.save(tmp_path / "table.xlsx")
    arms = jaxbai.Pkis2(tmp_path / "table.xlsx", "gcn2(dom.2,s8g)", best="strongest").build()
    assert arms.names.tolist() == ["A", "NA", "D"]
    np.testing.assert_allclose(arms.means, -np.log([0.0005, 0.001, 0.97]))


def test_a_spec_finds_its_table_beside_it(tmp_path):
    (tmp_path / "table.csv").write_text(text(), encoding="utf-8")
    (tmp_path / "spec.toml").write_text(
        'epsilon = 0\n[arms]\nname = "pkis2"\npath = "table.csv"\n'
        'kinase = ["ACVRL1", "GCN2(Dom.2,S8G)"]\n[learner]\nname = "naive"'
    )
    results = jaxbai.run_spec(tmp_path / "spec.toml")
    assert results["rank"].sizes["kinase"] == 2
    assert (results["rank"] == 1).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", text().replace("12.5", "n/a"), "row 4.*'n/a'"),
        ("a.csv", text().replace("12.5", ""), "row 4"),
        ("a.csv", text().replace("12.5", "125"), "row 4.*from 0 to 100"),
        ("a.csv", text().replace("12.5", "12,5"), "row 4, has 7 cells"),
        ("a.csv", text()[:-5], "row 6, has 5 cells"),
        ("a.csv", text().replace("ACVRL1", "ACVRL2"), "Did you mean 'ACVRL2'"),
        ("a.csv", text().replace(">90", "ACVRL1"), "more than one column"),
        ("a.csv", text(rows=ROWS[:3]), "under two distinct"),
        ("a.csv", "", "no header row"),
        ("a.xlsx", "<html>", "not a readable workbook"),
    ],
)
def test_a_bad_table_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(jaxbai.InputError, match=message):
        jaxbai.Pkis2(tmp_path / name).build()


def test_the_publishers_files(outside):
    workbook = outside("data/pkis2/pone.0181585.s004.xlsx")
    delimited = outside("data/pkis2/journal.pone.0181585.s004.csv")
    assert hashlib.sha256(workbook.read_bytes()).hexdigest() == download.SOURCES["pkis2"].sha256
    kinases = [cell.value for cell in next(openpyxl.load_workbook(workbook, True).active.rows)][7:]
    assert len(kinases) == 406
    built = [[jaxbai.Pkis2(path, k).build() for k in kinases] for path in (workbook, delimited)]
    for first, second in zip(*built, strict=True):
        np.testing.assert_allclose(first.means, second.means, rtol=1e-12)
    for path in (workbook, delimited):
        assert len(dict(pkis2.inhibitions(path, "ACVRL1"))) == 645
        sheet = tables.read_table(path, ["Compound"])
        rows = dict(sheet.rows)
        stray = rows.pop(647, None)  # which only the workbook has
        assert path == delimited or sum(map(bool, stray)) == 1
        columns = zip(sheet.header[:7], zip(*rows.values(), strict=True), strict=False)
        assert [name for name, cells in columns if len(set(cells)) == 645] == ["Compound"]
    arms = jaxbai.Pkis2(workbook).build()
    assert (arms.means.size, round(arms.gap, 7)) == (63, 0.0101524)
    assert theory.pulls_per_arm(63, arms.gap) == 315_001


@pytest.fixture
def server(monkeypatch):
    """A loopback stand-in for the publisher, behind a redirect as a DOI is."""

    class Publisher(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response({"/doi": 302, "/gone": 404}.get(self.path, 200))
            self.send_header("Location", "/table")
            self.end_headers()
            self.wfile.write(self.path.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Publisher) as running:
        address = f"http://127.0.0.1:{running.server_port}"
        digest = hashlib.sha256(b"/table").hexdigest()
        source = download.SOURCES["pkis2"]._replace(url=f"{address}/doi", sha256=digest)
        monkeypatch.setitem(download.SOURCES, "pkis2", source)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield address
        running.shutdown()


def test_fetch_saves_a_good_file_once(command, server, tmp_path):
    assert command("data", "fetch", "pkis2")[0] == 0
    assert (tmp_path / "pkis2.xlsx").read_bytes() == b"/table"
    assert command("data", "fetch", "pkis2", "--url", f"{server}/gone")[0] == 0


@pytest.mark.parametrize(("path", "message"), [("other", "SHA-256"), ("gone", "404")])
def test_fetch_saves_nothing_else(command, server, tmp_path, path, message):
    status, printed = command("data", "fetch", "pkis2", "--url", f"{server}/{path}")
    assert status == 1
    assert message in printed
    assert not list(tmp_path.iterdir())


def test_fetch_overwrites_nothing(command, server, tmp_path):
    (tmp_path / "pkis2.xlsx").write_text("my notes")
    assert "Move it" in command("data", "fetch", "pkis2")[1]
    assert (tmp_path / "pkis2.xlsx").read_text() == "my notes"
