import numpy as np
import pytest

from photelm import PhotelmError, Rig
from photelm.optics import Element
from photelm.rig import Realization, preset_names, register_element

from support import SMALL, patterns, simulator


@pytest.mark.parametrize("name", preset_names())
def test_presets_round_trip_through_toml(name):
    rig = Rig.load(name)
    assert Rig.from_toml(rig.to_toml()) == rig
    assert "# Vacuum wavelength." in rig.to_toml()


@pytest.mark.parametrize("text", ["532 nm", "0.532um", "0.532 µm", 532e-9])
def test_units(text):
    assert Rig().with_settings({"laser.wavelength": text}).laser.wavelength == 532e-9


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("laser.wavelength", 532, "532 nm"),
        ("laser.wavelength", "532 s", "not a quantity in m"),
        ("laser.wavelenght", "532 nm", "Did you mean 'wavelength'"),
        ("camra.binning", 2, "Did you mean 'camera'"),
        ("binning", 2, "camera.binning"),
        ("fiber.na", 1.5, "fiber.na"),
        ("to-relay.distance", "-1 mm", "to-relay.distance"),
        ("slm.active_area", [5000, 5000], "must fit"),
        ("camera.read_noise", float("nan"), "finite"),
        ("iris.kind", "irs", "Did you mean 'iris'"),
    ],
)
def test_a_bad_field_is_named(key, value, message):
    with pytest.raises(PhotelmError, match=message):
        Rig.load("fiber").with_settings({key: value})


def test_a_file_saved_on_windows_is_the_same_rig(tmp_path):
    rig = Rig.load("fiber")
    (tmp_path / "rig.toml").write_text(rig.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert Rig.load(tmp_path / "rig.toml") == rig


def test_a_later_format_is_refused():
    with pytest.raises(PhotelmError, match="Upgrade photelm"):
        Rig.from_toml("format = 99")


def test_changing_one_part_leaves_the_others_as_drawn():
    rig = Rig.load("scattering")
    before, after = (Realization.draw(r, 3) for r in (rig, rig.with_settings({"embedding.kind": "noise"})))
    assert np.array_equal(before.arrays["diffuser/surfaces"], after.arrays["diffuser/surfaces"])


def test_a_users_element_plugs_in():
    @register_element
    class Filter(Element):
        kind: str = "filter"
        transmission: float = 0.5

        def trace(self, path, specimen):
            return path.masked(lambda y, x: np.full((y.count, x.count), self.transmission**0.5), added_band=0)

    fields = Rig.load("free-space").with_settings(SMALL).to_dict()
    plain = simulator(fields).power(patterns(1))
    fields["elements"].insert(4, {"kind": "filter", "transmission": 0.25})
    assert simulator(fields).power(patterns(1)).sum() / plain.sum() == pytest.approx(0.25, rel=0.01)
