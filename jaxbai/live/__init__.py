"""The learners on real experiments: ask what to try next, and tell them what was observed."""

from jaxbai.live.best_arm import BestArm
from jaxbai.live.duels import Duels
from jaxbai.live.loading import load

__all__ = ["BestArm", "Duels", "load"]
