"""Which software made a result."""

import platform
from importlib.metadata import version


def versions() -> dict[str, str]:
    """The versions of Python, photelm and the libraries that its numbers depend on."""
    packages = ("photelm", "numpy", "scipy", "scikit-learn")
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
