"""Photonic extreme learning machines: describe an optical rig, simulate it, train its readout."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi. Each is imported on first use, since scikit-learn alone takes a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
