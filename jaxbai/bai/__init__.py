"""Best-arm identification against a strongly-adaptive adversary (Sridhar and Devadas)."""

from jaxbai.bai import theory
from jaxbai.bai.adversaries import Aggressive, Foresight, NoAdversary, Optimistic, PromoteWorst
from jaxbai.bai.arms import Instance, Ladder, Means
from jaxbai.bai.estimators import trimmed_mean
from jaxbai.bai.learners.naive import Naive
from jaxbai.bai.learners.robust_elimination import RobustElimination
from jaxbai.bai.learners.single_stage import SingleStage
from jaxbai.bai.protocol import (
    Adversary,
    Decision,
    Design,
    Forgery,
    Learner,
    Plan,
    Problem,
    Stage,
    Takeover,
    View,
)
from jaxbai.bai.referee import STATUSES, Game, Outcome, play
from jaxbai.bai.setup import prepare

__all__ = [
    "STATUSES",
    "Adversary",
    "Aggressive",
    "Decision",
    "Design",
    "Foresight",
    "Forgery",
    "Game",
    "Instance",
    "Ladder",
    "Learner",
    "Means",
    "Naive",
    "NoAdversary",
    "Optimistic",
    "Outcome",
    "Plan",
    "Problem",
    "PromoteWorst",
    "RobustElimination",
    "SingleStage",
    "Stage",
    "Takeover",
    "View",
    "play",
    "prepare",
    "theory",
    "trimmed_mean",
]
