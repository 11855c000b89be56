"""From results to figures. Each function takes a sweep's Dataset and returns a Figure."""

from jaxbai.plot.figures import histograms, ranks, samples, save, save_all

__all__ = ["histograms", "ranks", "samples", "save", "save_all"]
