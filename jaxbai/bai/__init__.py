"""Best-arm identification against a strongly-adaptive adversary (Sridhar and Devadas)."""

from jaxbai.bai import theory
from jaxbai.bai.adversaries import Aggressive, Foresight, NoAdversary, Optimistic, PromoteWorst
from jaxbai.bai.arms import Instance, Ladder, Means
from jaxbai.bai.conformance import check_adversary, check_learner
from jaxbai.bai.estimators import trimmed_mean
from jaxbai.bai.families import Bernoulli, Gaussian, LogNormal, Observed, Ratings, StudentT
from jaxbai.bai.learners.exp3 import Exp3
from jaxbai.bai.learners.knockout import Knockout
from jaxbai.bai.learners.lucb import Lucb
from jaxbai.bai.learners.median_elimination import MedianSuccessiveElimination
from jaxbai.bai.learners.naive import Naive
from jaxbai.bai.learners.pss import Pss
from jaxbai.bai.learners.random_subset import RandomSubset
from jaxbai.bai.learners.robust_elimination import RobustElimination
from jaxbai.bai.learners.se_cbai import SeCbai
from jaxbai.bai.learners.sequential_halving import SequentialHalving
from jaxbai.bai.learners.single_stage import SingleStage
from jaxbai.bai.learners.successive_elimination import SuccessiveElimination
from jaxbai.bai.learners.successive_rejects import SuccessiveRejects
from jaxbai.bai.protocol import (
    Adversary,
    Commitment,
    Contamination,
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
from jaxbai.bai.weaker import Budgeted, Contaminating

__all__ = [
    "STATUSES",
    "Adversary",
    "Aggressive",
    "Bernoulli",
    "Budgeted",
    "Commitment",
    "Contaminating",
    "Contamination",
    "Decision",
    "Design",
    "Exp3",
    "Foresight",
    "Forgery",
    "Game",
    "Gaussian",
    "Instance",
    "Knockout",
    "Ladder",
    "Learner",
    "LogNormal",
    "Lucb",
    "Means",
    "MedianSuccessiveElimination",
    "Naive",
    "NoAdversary",
    "Observed",
    "Optimistic",
    "Outcome",
    "Plan",
    "Problem",
    "PromoteWorst",
    "Pss",
    "RandomSubset",
    "Ratings",
    "RobustElimination",
    "SeCbai",
    "SequentialHalving",
    "SingleStage",
    "Stage",
    "StudentT",
    "SuccessiveElimination",
    "SuccessiveRejects",
    "Takeover",
    "View",
    "check_adversary",
    "check_learner",
    "play",
    "prepare",
    "theory",
    "trimmed_mean",
]
