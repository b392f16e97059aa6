"""What rigs demand, and designs that can be bought."""

import pytest
from sklearn.datasets import load_digits

import photelm
from photelm.common.errors import PhotelmError
from photelm.rig import Rig, catalog
from photelm.simulation.demands import Demands, light_efficiency
from photelm.studies.design.rounding import to_catalog
from photelm.studies.design.spaces import families

from support import SMALL


@pytest.mark.parametrize(
    "settings", [{}, {"fan-out.copies": [16, 10], "camera.pixels": [528, 330]}], ids=["wide", "tall"]
)
def test_the_finest_feature_is_the_exported_masks_pixel(settings):
    rig = Rig.load("convolution").with_settings(settings).built(0)
    pupil = rig.exports()["pupil.npz"]
    assert Demands.of(rig).mask_feature == pytest.approx(pupil["period"] / max(pupil["transmission"].shape))
    assert Demands.of(Rig.load("scattering")).mask_feature is None


def test_a_fan_out_demands_its_second_lens():
    # 150 mm * 5.86 um / 64 um is 13.73 mm, and a corner of the 330 x 528 pixels lies 1.824 mm off the axis.
    lens = dict(Demands.of(Rig.load("convolution")).lines())["Second lens"]
    assert "13.7 mm" in lens and "7.6 degrees" in lens
    assert "Second lens" not in dict(Demands.of(Rig.load("free-space")).lines())


def test_a_square_in_a_round_beam_gets_two_over_pi_of_the_light():
    rig = Rig.from_dict({"slm": {"active_area": [28, 28]}, "camera": {"pixels": [32, 32], "pixel_pitch": 8e-6}})
    assert light_efficiency(rig) == pytest.approx(0.6366, abs=0.002)


def test_rig_states_its_demands_and_stays_a_rig_file(photelm):
    devices = ("--slm", "vialux-v-7001", "--camera", "basler-aca640-750um")
    text = photelm("rig", "dmd", *devices, "--set", "slm.active_area=[56,56]").out
    assert "Frames a second: at most 751 (vialux-v-7001 allows 22,727" in text
    rig = Rig.from_toml(text)
    assert (rig.slm.pixels, rig.camera.pixels, rig.camera.n_features) == ((768, 1024), (192, 192), 4096)
    assert Demands.of(rig, exposure=0.01).frames_per_second == 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--slm ti-dlp6500", "another kind of SLM"),
        ("--camera basler", "not in the catalog"),
        ("--camera basler-aca1920-155um --features 1000000", "smaller pixels"),
        ("--camera basler-aca640-750um --set camera.pixels=[500,500]", "has [480, 640]"),
    ],
)
def test_a_rig_that_does_not_fit_its_devices_is_refused(photelm, options, cause):
    assert cause in photelm("rig", "scattering", *options.split(), fails=True).err


def test_ranges_are_rounded_to_parts_and_listed_parts_are_kept():
    vary = ["fiber.core_diameter=45um:100um"]
    (family,) = families(["fiber-25um"], vary, {}, None).values()
    rounded = to_catalog(family, {"fiber.core_diameter": 56e-6, "fiber.launch_focal_length": 7.9e-3})
    assert rounded == {"fiber.core_diameter": 50e-6, "fiber.na": 0.22, "fiber.launch_focal_length": 8e-3}
    (family,) = families(
        ["fiber-25um"], [*vary, "fiber.launch_focal_length=7.9mm,9.1mm"], {"fiber.na": 0.22}, None
    ).values()
    rounded = to_catalog(family, {"fiber.core_diameter": 56e-6, "fiber.launch_focal_length": 7.9e-3})
    assert rounded == {"fiber.core_diameter": 50e-6, "fiber.na": 0.22, "fiber.launch_focal_length": 7.9e-3}
    (family,) = families(["fiber"], ["fiber.launch_focal_length=6.3mm:7mm"], {}, None).values()
    with pytest.raises(PhotelmError, match="catalog has no lens"):
        to_catalog(family, {"fiber.launch_focal_length": 6.5e-3})


def test_a_design_keeps_to_its_devices_and_to_catalog_lenses(tmp_path):
    pytest.importorskip("optuna")
    camera = tmp_path / "mine.toml"
    camera.write_text('pixels = [100, 100]\npixel_pitch = "5 um"\nframe_rate = "30 Hz"\n')
    digits = load_digits()
    data, vary = (digits.images[:150], digits.target[:150]), {"lens.focal_length": "26 mm:38 mm"}
    rig = Rig.load("scattering").with_settings(SMALL | {"diffuser.diameter": 6e-4, "lens.focal_length": 0.028})
    found = photelm.design(data, rig, minutes=0.01, vary=vary, slm="hamamatsu-x15213", camera=camera)
    assert {trial.settings["lens.focal_length"] for trial in found.trials} <= {0.03, 0.035}
    assert found.rig.elements[3].focal_length in catalog.focal_lengths()
    assert (found.rig.slm.pixel_pitch, found.rig.camera.pixel_pitch) == pytest.approx((12.5e-6, 5e-6))
    assert "mine allows 30" in str(found.page().appendix[0])
