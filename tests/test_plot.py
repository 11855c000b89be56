import matplotlib.pyplot as plt
import numpy as np
import pytest

import jaxbai
from jaxbai import bai, plot
from jaxbai.plot import layout


@pytest.fixture(scope="module")
def results():
    learners = ["single-stage", bai.RobustElimination(shift_threshold=[0.5, 1.0])]
    return jaxbai.run(
        bai.Ladder([20, 24]), learners, ["none", "optimistic"], [0.1, 0.05], trials=40
    )


def test_ranks_shows_the_means_and_the_bounds(results):
    part = results.sel(num_arms=20, shift_threshold=0.5, adversary="optimistic").sortby("epsilon")
    (ax,) = plot.ranks(part).axes
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    single = part["rank"].sel(learner="single-stage") / 20
    np.testing.assert_allclose(drawn["single-stage"], single.mean("trial"))
    np.testing.assert_allclose(drawn["Guarantee"], [3 / 20, 6 / 20])
    np.testing.assert_allclose(drawn["Impossibility bound"], [0, 1 / 20])
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    expected = single.mean("trial") + 2.0227 * single.std("trial", ddof=1) / 40**0.5
    assert top == pytest.approx(float(expected.max()), rel=1e-4)


@pytest.mark.parametrize(
    ("part", "x", "panels"),
    [
        ({}, None, 4),
        ({}, "num_arms", 4),
        ({"epsilon": 0, "shift_threshold": 0}, None, 2),
        ({"epsilon": 0, "shift_threshold": 0, "num_arms": 0, "learner": 1, "trial": [0]}, None, 2),
    ],
)
def test_any_slice_can_be_drawn(results, tmp_path, part, x, panels):
    assert len(plot.samples(results.isel(part), x).axes) == panels
    saved = plot.save_all(results.isel(part), tmp_path, x)
    expected = ["ranks", "samples", "histograms", "trade-off"][: 3 if "learner" in part else 4]
    assert [path.stem for path in saved] == expected


def test_the_trade_off_sets_ranks_against_samples_and_stages(results):
    part = results.sel(num_arms=20, shift_threshold=0.5, adversary="optimistic").sortby("epsilon")
    means = part[["rank", "samples", "stages"]].sel(learner="robust-elimination").mean("trial")
    costs = (means["samples"] / 20, means["stages"])
    for ax, cost in zip(plot.trade_off(part).axes, costs, strict=True):
        (line,) = (line for line in ax.lines if line.get_label() == "robust-elimination")
        np.testing.assert_allclose(line.get_data(), [cost, means["rank"] / 20])


def test_the_house_style_is_undone_but_a_notebook_stays_interactive():
    with plt.rc_context():
        with layout.styled():
            plt.rcParams["interactive"] = True  # as a notebook's backend does when it starts
        assert plt.isinteractive()
        assert plt.rcParams["text.parse_math"]


def test_an_unknown_axis_is_named(results):
    with pytest.raises(jaxbai.InputError, match="Did you mean 'num_arms'"):
        plot.ranks(results, "arms")
