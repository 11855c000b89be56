"""Dueling bandits with adversarial corruption (Agarwal, Agarwal and Patil)."""

from jaxbai.dueling import theory
from jaxbai.dueling.adversaries import (
    AgainstWinner,
    Anchor,
    Favour,
    Foil,
    NoAdversary,
    OutsideWinner,
    RandomFlips,
    Reversal,
    reversing,
)
from jaxbai.dueling.arms import Arithmetic, BradleyTerry, Cyclic, Instance, Matrix, Random
from jaxbai.dueling.conformance import check_adversary, check_learner
from jaxbai.dueling.learners.beat_the_mean import BeatTheMean
from jaxbai.dueling.learners.double_thompson import DoubleThompson
from jaxbai.dueling.learners.interleaved_filter import InterleavedFilter
from jaxbai.dueling.learners.rex3 import Rex3
from jaxbai.dueling.learners.rmed import Rmed1, Rmed2, Rmed2fh
from jaxbai.dueling.learners.rucb import Rucb
from jaxbai.dueling.learners.versatile import Versatile
from jaxbai.dueling.learners.wiwr import Wiwr
from jaxbai.dueling.protocol import (
    ALL,
    FIELD,
    FOREVER,
    Adversary,
    Duel,
    Leap,
    Learner,
    Problem,
    Room,
    Rule,
    View,
)
from jaxbai.dueling.referee import STATUSES, Game, Outcome, play
from jaxbai.dueling.setup import prepare

__all__ = [
    "ALL",
    "FIELD",
    "FOREVER",
    "STATUSES",
    "Adversary",
    "AgainstWinner",
    "Anchor",
    "Arithmetic",
    "BeatTheMean",
    "BradleyTerry",
    "Cyclic",
    "DoubleThompson",
    "Duel",
    "Favour",
    "Foil",
    "Game",
    "Instance",
    "InterleavedFilter",
    "Leap",
    "Learner",
    "Matrix",
    "NoAdversary",
    "Outcome",
    "OutsideWinner",
    "Problem",
    "Random",
    "RandomFlips",
    "Reversal",
    "Rex3",
    "Rmed1",
    "Rmed2",
    "Rmed2fh",
    "Room",
    "Rucb",
    "Rule",
    "Versatile",
    "View",
    "Wiwr",
    "check_adversary",
    "check_learner",
    "play",
    "prepare",
    "reversing",
    "theory",
]
