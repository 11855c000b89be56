"""From results to figures. Each function takes a sweep's Dataset and returns a Figure."""

from jaxbai.plot.arms import instance, picks
from jaxbai.plot.best_arm import histograms, ranks, samples, trade_off
from jaxbai.plot.dueling import corruption, regret
from jaxbai.plot.files import save, save_all
from jaxbai.plot.training import curve as training_curve
from jaxbai.plot.training import spending

__all__ = [
    "corruption",
    "histograms",
    "instance",
    "picks",
    "ranks",
    "regret",
    "samples",
    "save",
    "save_all",
    "spending",
    "trade_off",
    "training_curve",
]
