"""From results to figures. Each function takes a sweep's Dataset and returns a Figure."""

from jaxbai.plot.best_arm import histograms, ranks, samples, trade_off
from jaxbai.plot.dueling import corruption, regret
from jaxbai.plot.files import save, save_all

__all__ = [
    "corruption",
    "histograms",
    "ranks",
    "regret",
    "samples",
    "save",
    "save_all",
    "trade_off",
]
