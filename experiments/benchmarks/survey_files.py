"""Made-up files for survey.py, each with the script that a user would write to read it."""

import numpy as np
import pandas as pd

import jaxbai

NAMES = np.array([f"model-{number}" for number in range(1000)])


def means(path, rows, rng):
    columns = {"arm": [f"arm-{row}" for row in range(rows)], "mean": rng.normal(size=rows)}
    pd.DataFrame(columns).to_csv(path, index=False)


def observations(path, rows, rng, **form):
    arm = np.arange(rows) % min(rows // 2, 100)
    frame = pd.DataFrame({"arm": NAMES[arm], "reward": rng.normal(arm).round(5)})
    frame.to_excel(path, index=False) if path.suffix == ".xlsx" else frame.to_csv(path, **form)


def european(path, rows, rng):
    observations(path, rows, rng, sep=";", decimal=",")


def battles(path, rows, rng):
    left, right = rng.integers(min(rows // 30, 100), size=(2, rows))
    winner = np.where(rng.random(rows) < 0.5 + (right - left) / 250, "model_a", "model_b")
    columns = {"model_a": NAMES[left], "model_b": NAMES[right], "winner": winner}
    pd.DataFrame(
        columns | {"judge": rng.integers(10**9, size=rows), "prompt": 'Say "yes", or no.'}
    ).to_csv(path)


def remarked(path, rows, rng):
    battles(path, rows, rng)
    with path.open("a") as file:
        file.write("# exported today\n")


def matrix(path, entries, rng):
    names = NAMES[: round(entries**0.5)]
    scores = rng.normal(size=len(names))
    pd.DataFrame(1 / (1 + np.exp(scores - scores[:, None])), names, names).to_csv(path)


def ballots(path, rows, rng):
    orders = rng.normal(np.arange(20), 5, (rows, 20)).argsort(1) + 1
    lines = [f"# ALTERNATIVE NAME {number + 1}: {NAMES[number]}" for number in range(20)]
    path.write_text("\n".join(lines + ["1: " + ",".join(map(str, order)) for order in orders]))


def read_observations(path, **form):
    frame = pd.read_excel(path) if path.suffix == ".xlsx" else pd.read_csv(path, **form)
    return [own.to_numpy() for _, own in frame.groupby("arm")["reward"]]


def read_battles(path):
    frame = pd.read_csv(path, usecols=["model_a", "model_b", "winner"])
    return frame.groupby(["model_a", "model_b", "winner"]).size().unstack()


def read_ballots(path):
    lines = [line.split(":") for line in path.read_text().splitlines() if line[0] != "#"]
    places = np.array([order.split(",") for _, order in lines], int).argsort(1)
    counts = np.array([count for count, _ in lines], float)
    return np.array([counts @ (own[:, None] < places) for own in places.T])


# A file's title, suffix and large size; then its writer, its reader, and the plain script.
FILES = [
    ("Means", "csv", 10**5, means, jaxbai.Table, pd.read_csv),
    ("Observations", "csv", 10**6, observations, jaxbai.Table, read_observations),
    (
        "Observations, decimal commas",
        "csv",
        10**6,
        european,
        jaxbai.Table,
        lambda path: read_observations(path, sep=";", decimal=","),
    ),
    ("Observations, workbook", "xlsx", 30_000, observations, jaxbai.Table, read_observations),
    ("Battles", "csv", 10**6, battles, jaxbai.Battles, read_battles),
    ("Battles, with a remark", "csv", 10**6, remarked, jaxbai.Battles, read_battles),
    (
        "Matrix",
        "csv",
        10**6,
        matrix,
        jaxbai.MatrixFile,
        lambda path: pd.read_csv(path, index_col=0),
    ),
    ("Ballots", "soc", 10**5, ballots, jaxbai.PrefLib, read_ballots),
]
