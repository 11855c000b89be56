"""From results to figures. Each function takes a sweep's Dataset and returns a Figure."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that plotting a sweep needs no JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
