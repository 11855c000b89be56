"""Known answers on public files, which the project does not ship. docs/data.md credits them."""

import numpy as np
import pytest

from jaxbai import InputError
from jaxbai.data.kinds import reader_for


@pytest.mark.parametrize(
    ("file", "fields", "account", "size", "winner", "gap"),
    [
        ("matrices/pref_arxiv.txt", {}, "chances", 6, "0", 0.04),
        ("battles/mt_bench_human_subset.csv", {}, "1,751 battles", 6, "gpt-4", 0.091667),
        ("preflib/00002-00000001.toc", {}, "475 ballots", 4, "Bdale Garbee", 0.116842),
        ("preflib/00002-00000001.soi", {}, "475 ballots", 4, "Bdale Garbee", 0.116842),
        ("preflib/00002-00000001.soi", {"unranked": "skip"}, "475", 4, "Bdale Garbee", 0.105140),
        ("preflib/00024-00000001.soc", {}, "795 ballots", 4, 0, 0.074843),
    ],
)
def test_winners_and_gaps(outside, file, fields, account, size, winner, gap):
    reader = reader_for(outside(f"data/{file}"), fields)
    arms = reader.build()
    assert account in reader.read().account
    assert (len(arms.names), arms.winner) == (size, arms.find(winner))
    assert np.sort(arms.gaps)[1] == pytest.approx(gap, abs=5e-7)


def test_one_pair_of_rankers_is_even(outside):
    arms = reader_for(outside("data/matrices/pref_arxiv.txt"), {}).build()
    assert np.triu(arms.preferences == 0.5, 1).sum() == 1


def test_crowd_votes_lack_pairs_and_a_winner(outside):
    path = outside("data/battles/llmfao_crowd-comparisons.csv")
    wins = reader_for(path, {}).read()
    assert (wins.counts.sum(), len(wins.names)) == (8931, 59)
    with pytest.raises(InputError, match="784 of 1,711 pairs were never compared"):
        reader_for(path, {}).build()
    assert (wins.counts > wins.counts.T).sum(1).max() < 58
    assert reader_for(path, {"fill": "bradley-terry", "regret": "copeland"}).build().copeland


def test_course_ballots_have_ties_and_no_winner(outside):
    reader = reader_for(outside("data/preflib/00032-00000004.toi"), {})
    counts = reader.read().counts
    assert (counts + counts.T == 15 * (1 - np.eye(12))).all()
    assert (counts % 1).any()
    with pytest.raises(InputError, match="no Condorcet winner"):
        reader.build()


@pytest.mark.parametrize(
    ("file", "size", "lead", "broken"),
    [
        ("caption_509-round2_summary_RoundRobin.csv", 27, 0.091279, False),
        ("caption_559_summary_RandomSamping.csv", 138, 0.000410, True),
    ],
)
def test_captions(outside, file, size, lead, broken):
    arms = reader_for(path := outside(f"data/rewards/{file}"), {}).build()
    assert (arms.means.size, arms.rewards.support) == (size, (1, 3))
    assert arms.gaps[0] == pytest.approx(lead, abs=5e-7)
    assert (len(path.read_bytes().splitlines()) > size + 1) == broken
