"""Adversaries with parameters, and gradients of both games."""

from jaxbai.attack.evolution import evolution_gradient
from jaxbai.attack.on_arms import ArmAttack
from jaxbai.attack.on_duels import DuelAttack
from jaxbai.attack.policies import Network, Table
from jaxbai.attack.relaxed_arms import chances, rank
from jaxbai.attack.relaxed_arms import relax as relax_arms
from jaxbai.attack.relaxed_duels import regret
from jaxbai.attack.relaxed_duels import relax as relax_duels
from jaxbai.attack.saved import Learned, Trained
from jaxbai.attack.scripted import Drift

__all__ = [
    "ArmAttack",
    "Drift",
    "DuelAttack",
    "Learned",
    "Network",
    "Table",
    "Trained",
    "chances",
    "evolution_gradient",
    "rank",
    "regret",
    "relax_arms",
    "relax_duels",
]
