"""Parts that can be bought: SLMs and cameras by name, and the usual lenses and fibers."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from photelm.common.errors import PhotelmError, blamed_on, suggest
from photelm.common.spec import explained
from photelm.optics import Camera
from photelm.rig import rig_file
from photelm.rig.description import Rig

Role = Literal["slm", "camera"]


@cache
def _catalog() -> dict[str, Any]:
    return rig_file.read(Path(__file__).with_name("catalog.toml"))


def product_names(role: Role) -> list[str]:
    """The catalog's devices."""
    return list(_catalog()[role])


def focal_lengths() -> list[float]:
    """Of common lenses, in m."""
    return [round(length * 1e-3, 9) for length in _catalog()["focal_lengths"]]


def fibers(profile: str) -> list[tuple[float, float]]:
    """The core diameter in m and the numerical aperture of common fibers.

    Args:
        profile: "step" or "graded".
    """
    return [(round(core * 1e-6, 12), na) for core, na in _catalog()["fibers"][profile]]


@dataclass(frozen=True)
class Product:
    """An SLM or a camera that a rig must be built with.

    Attributes:
        role: Which of the two it is.
        fields: Those of the rig's part that it fixes. A camera's `pixels` are its whole sensor's.
    """

    role: Role
    fields: dict[str, Any]

    @classmethod
    def load(cls, role: Role, source: str | Path) -> Self:
        """The device that the user means.

        Args:
            role: "slm" or "camera".
            source: A name in the catalog, or a TOML file with such fields, perhaps under [slm] or [camera].
        """
        name, path = str(source).lower(), Path(source).expanduser()
        if name in product_names(role):
            return cls(role, {"device": name} | _catalog()[role][name])
        if not path.is_file():
            raise PhotelmError(
                f"--{role} {source} is no TOML file, and not in the catalog. {suggest(name, product_names(role))}"
            )
        fields = rig_file.read(path)
        fields = fields.get(role, fields)
        if not isinstance(fields, dict) or not {"pixels", "pixel_pitch"} <= fields.keys():
            raise PhotelmError(f"{path} must give at least the `pixels` and the `pixel_pitch` of the {role}.")
        return cls(role, {"device": path.stem} | fields)

    @property
    def fixed(self) -> set[str]:
        """The settings that the device leaves no choice in."""
        names = self.fields.keys() - ({"pixels"} if self.role == "camera" else set())
        return {f"{self.role}.{name}" for name in names}

    def suits(self, rig: Rig) -> bool:
        """Whether the rig is made for this kind of device: mirrors for mirrors, and liquid crystals for those."""
        is_mirrors = self.fields.get("encoding") == "mirrors"
        return self.role == "camera" or (
            rig.slm.encoding not in ("field", "scene") and rig.slm.has_mirrors == is_mirrors
        )

    def put_into(self, rig: Rig) -> Rig:
        """The rig with this device. Much smaller camera pixels are binned, so that the same region is read.

        Args:
            rig: One that the device `suits`.
        """
        if not self.suits(rig):
            raise PhotelmError(
                f"the rig {rig.name} is made for another kind of SLM than {self.fields['device']}. A mirror array "
                "needs a rig such as dmd, and has encoding = 'mirrors' in its file."
            )
        settings = {key: self.fields[key.partition(".")[2]] for key in sorted(self.fixed)}
        if self.role == "camera":
            camera = rig.camera
            factor = round(camera.pixel_pitch / self._camera().pixel_pitch)
            if factor > 1 and camera.layout != "copies":
                settings["camera.pixels"] = [factor * count for count in camera.pixels]
                settings |= {f"camera.{key}": factor * getattr(camera, key) for key in ("binning", "region_step")}
        with blamed_on(str(self.fields["device"])):
            return rig.with_settings(settings)

    def check(self, rig: Rig) -> None:
        """Refuse a rig that asks for more than the device has."""
        if self.role == "slm":
            return  # its pixels are the rig's own, which checks the active area
        own, wanted = self._camera(), rig.camera
        if wanted.pixel_pitch != own.pixel_pitch:
            raise PhotelmError(
                f"so many features need smaller pixels than those of {own.device}. "
                "Lower --features, or raise camera.pixels."
            )
        if any(count > most for count, most in zip(wanted.extent, own.pixels, strict=True)):
            raise PhotelmError(
                f"the rig reads {list(wanted.extent)} sensor pixels, and {own.device} has {list(own.pixels)}."
            )

    def _camera(self) -> Camera:
        with explained():
            return Camera.model_validate(self.fields)


def products(slm: str | Path | None, camera: str | Path | None) -> list[Product]:
    """The devices that the user has named."""
    named: dict[Role, str | Path | None] = {"slm": slm, "camera": camera}
    return [Product.load(role, source) for role, source in named.items() if source is not None]
