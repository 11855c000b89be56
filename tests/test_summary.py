"""Summaries made piece by piece, against the same numbers from all trials at once."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import SPEC, noisy
from scipy import stats

import jaxbai
from jaxbai import plot
from jaxbai.plot import usual
from jaxbai.sweep import digests, stored
from jaxbai.sweep.pieces import Piece
from jaxbai.sweep.summary import QUANTILES, Summary

DUELS = Path(__file__).parent / "stored" / "format-1-dueling"


def assert_summarises(summary, results):
    trials = results.sizes["trial"]
    for name, values in results.drop_vars("status").items():
        std = values.reduce(np.std, "trial", ddof=1)
        expected = {m: values.reduce(getattr(np, m), "trial") for m in ("mean", "min", "max")}
        expected |= {"std": std, "interval": stats.t.ppf(0.975, trials - 1) * std / trials**0.5}
        if "time" not in values.dims:
            expected["quantile"] = values.quantile(QUANTILES, "trial").transpose(..., "quantile")
        for part, value in expected.items():
            np.testing.assert_allclose(summary[f"{name}_{part}"], value, 1e-11, 1e-12)


def summary_of(values, sizes, order=1):
    manifest = {
        "game": "test",
        "trials": len(values),
        "axes": {},
        "columns": {"score": str(values.dtype), "status": "int8"},
        "statuses": ["ok"],
        "cells": [{"at": {}, "facts": {}}],
        "made_with": {},
    }
    summary = Summary(manifest)
    for start in range(0, len(values), sizes)[::order]:
        rows = {
            "score": (part := values[start : start + sizes]),
            "status": np.zeros(len(part), "i1"),
        }
        piece = digests.digest(manifest, Piece(0, start, start + len(part), rows))
        assert len(piece.data["score_values"]) <= digests.VALUES
        summary.put(piece)
    return summary.dataset()


def test_a_summary_has_the_numbers_of_all_trials(tmp_path):
    results = noisy(trials=1000, chunk=77, out=tmp_path)
    summary = jaxbai.summarise(tmp_path)
    assert_summarises(summary, results)
    past = (results["rank"] > results["guarantee"]).mean("trial")
    assert past.min() > 0
    np.testing.assert_array_equal(summary["past_guarantee"], past)
    shares = (results["status"] == summary["status"].rename(status="name")).mean("trial")
    np.testing.assert_array_equal(summary["status_share"], shares.transpose(..., "name"))
    cell, ranks = summary.squeeze().sel(epsilon=0.1), results["rank"].sel(epsilon=0.1)
    np.testing.assert_allclose(
        cell["rank_histogram"], np.histogram(ranks, cell["rank_edges"])[0] / 1000
    )


def test_curves_of_different_lengths_are_summarised():
    assert_summarises(jaxbai.summarise(DUELS), jaxbai.load(DUELS))


@pytest.mark.parametrize("kind", ["int64", "float64"])
def test_many_distinct_values_are_pooled_alike_in_any_order(kind):
    values = np.random.default_rng(0).uniform(2**10, 2**20, 200_000).astype(kind)
    summary = summary_of(values, 50_000)
    exact = ["score_quantile", "score_histogram", "score_edges"]
    xr.testing.assert_identical(summary[exact], summary_of(values, 999, -1)[exact])
    np.testing.assert_allclose(summary["score_quantile"], np.quantile(values, QUANTILES), 11 / 4096)
    counts = np.histogram(values, summary["score_edges"])[0]
    np.testing.assert_allclose(summary["score_histogram"] * len(values), counts, atol=60)


@pytest.mark.parametrize("values", [[0.0], [0.0, 0.0], [7e14] * 3, [5], [0, 2**61]])
def test_odd_cells_keep_all_their_trials(values):
    summary = summary_of(np.array(values), 1)
    assert summary["score_histogram"].sum() == 1
    assert summary["score_quantile"].sel(quantile=0.5) == np.median(values)
    assert summary["score_interval"].isnull() == (len(values) == 1)


def test_a_small_spread_of_large_values_is_kept():
    values = 10**12 + np.arange(1000) % 2
    assert summary_of(values, 7)["score_std"] == pytest.approx(values.std(ddof=1), rel=1e-4)


def test_keeping_only_summaries_resumes_grows_and_shrinks(tmp_path, played):
    for trials, more in ((300, 300), (300, 0), (500, 200), (450, 50), (500, 0)):
        played.clear()
        summary = noisy(trials=trials, keep="summary", chunk=100, out=tmp_path)
        assert sum(played) == 2 * more
        assert_summarises(summary, noisy(trials=trials))
        xr.testing.assert_allclose(jaxbai.load(tmp_path), summary, rtol=1e-12)
    assert not (tmp_path / "chunks").exists()
    with pytest.raises(jaxbai.InputError, match="another sweep"):
        noisy(keep="summary", seed=1, out=tmp_path)

    piece = min(tmp_path.glob("summaries/*"))
    piece.write_bytes(piece.read_bytes()[:-9])
    with pytest.raises(jaxbai.InputError, match="900 of its 1,000 trials"):
        jaxbai.summarise(tmp_path)
    xr.testing.assert_allclose(noisy(trials=500, keep="summary", out=tmp_path), summary, rtol=1e-12)


def test_stored_trials_serve_a_summary_and_stay(tmp_path, played):
    results = noisy(trials=100, out=tmp_path)
    summary = noisy(trials=150, keep="summary", out=tmp_path)
    xr.testing.assert_identical(noisy(trials=100, out=tmp_path), results)
    assert played == [100, 100, 50, 50]
    assert_summarises(summary, noisy(trials=150))


def test_summaries_from_the_command_line(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC.format(trials=200))
    status, printed = command("run", "spec.toml", "--out", "sweep", "--keep", "summary")
    assert status == 0
    assert "past-guarantee" in printed
    assert printed.split("\n\n")[0] == command("run", "spec.toml", "--out", "b")[1].split("\n\n")[0]
    assert "keeps only summaries" in command("export", "sweep", "rows.csv")[1]
    assert not (tmp_path / "rows.csv").exists()
    for file in ("cells.csv", "cells.nc"):
        assert command("export", "sweep", file, "--summary")[0] == 0
    summary = jaxbai.load("sweep")
    xr.testing.assert_equal(xr.load_dataset("cells.nc"), summary)
    median = summary["rank_quantile"].sel(quantile=0.5).values.ravel()
    np.testing.assert_array_equal(pd.read_csv("cells.csv")["rank_quantile_0.5"], median)
    assert command("plot", "sweep")[0] == 0
    assert {path.stem for path in tmp_path.glob("sweep/*.png")} == {
        "ranks",
        "samples",
        "histograms",
    }


def test_a_summary_plots_as_its_trials_do(tmp_path, monkeypatch):
    results = noisy(out=tmp_path)
    monkeypatch.setattr(stored, "_PLOTTED", 100)
    summary = stored.load_for_plots(tmp_path)
    duels = jaxbai.load(DUELS), jaxbai.summarise(DUELS)
    for draw, whole, short in ((plot.ranks, results, summary), (plot.regret, *duels)):
        first, second = (draw(r).axes[0] for r in (whole, short))
        for a, b in zip(first.lines, second.lines, strict=True):
            np.testing.assert_allclose(a.get_xydata(), b.get_xydata())
        for a, b in zip(first.collections, second.collections, strict=True):
            np.testing.assert_allclose(a.get_paths()[0].vertices, b.get_paths()[0].vertices)
    bars = (
        [bar.get_bbox().bounds for bar in figure.axes[0].patches]
        for figure in (plot.histograms(results), plot.histograms(summary))
    )
    np.testing.assert_allclose(*bars)
    seeds = noisy(seed=[0, 1], keep="summary")
    assert usual.figures(seeds, None)["histograms"].get_suptitle() == "seed = 1"
    assert all(plot.histograms(each).axes[0].patches for each in duels)
    plt.close("all")


@pytest.mark.parametrize("quantiles", [[50], [], "median"])
def test_bad_quantiles_are_named(quantiles):
    with pytest.raises(jaxbai.InputError, match="uantile"):
        jaxbai.summarise(DUELS, quantiles)
