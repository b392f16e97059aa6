"""Which software made a result."""

import platform
from importlib.metadata import version

from photelm import __version__


def versions() -> dict[str, str]:
    """The versions of Python, photelm and the libraries that its numbers depend on."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    return {"python": platform.python_version(), "photelm": __version__} | libraries
