"""Segmentation metrics under every library's convention, measured against true values.

The public names are listed in ``__init__.pyi`` and load on first use, so that the command line
starts without NumPy or Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
