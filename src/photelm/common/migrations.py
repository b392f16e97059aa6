"""What earlier formats stored, in today's form. Each function leaves what is up to date as it is.

A field that a dataclass has gained needs nothing here, as long as its default does what was done before.
What needs more than a stored tree, such as a result folder of release 0.1, is in `studies/migrations/`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def rig(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A rig with what its release took for granted spelled out. Up to format 2, a cover glass was lossy.

    Args:
        fields: From a rig file of an earlier format, or every field of a rig of any format.
    """
    slm = fields.get("slm")
    if isinstance(slm, dict) and slm.get("unmodulated"):
        return {**fields, "slm": {"cover_glass": "lossy"} | slm}
    return dict(fields)


def model(tree: dict[str, Any]) -> dict[str, Any]:
    """Add the parts that came later to the tree of a model, in place."""
    for part in ("images", "compiled", "setup", "probes", "simulated_exposure"):
        tree.setdefault(part, None)
    return tree


def forecaster(tree: dict[str, Any]) -> dict[str, Any]:
    """Add the choices that came later to the tree of a forecaster, in place. Format 1 always showed the values."""
    for choice, then in {"view": None, "reach": None, "validation_loss": None, "is_idle": False}.items():
        tree.setdefault(choice, then)
    return tree


def setup(tree: Mapping[str, Any]) -> dict[str, Any]:
    """A bench's setup. An early one has no `placement`, since no camera was registered."""
    return {"placement": None, **tree}


def recording(facts: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The facts of the recording in a folder, with the names of its `arrays` and of those that are `sparse`.

    A sparse array may lack chunks: format 1 stored no chunk of only zeros.
    """
    facts = {"understood": [], "public": False, "image_shape": [], "sparse": [], **facts}
    if facts["format"] == 1:
        always = ["order", "targets", "is_test", "first_reference", "mask", "corners"]
        always += ["features", "times", "saturated", "darks", "references"]
        optional = [name for name in ("groups", "inputs", "frames") if (folder / name).exists()]
        facts["arrays"] = always + optional
        facts["sparse"] = ["darks", "saturated", "mask", "corners", "groups"]
    return facts
