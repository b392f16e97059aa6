"""A rig as a layer of a PyTorch network. It needs the extra `train`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
