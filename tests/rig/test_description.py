from typing import Any, Literal

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from photelm import PhotelmError, Rig
from photelm.common.spec import Spec
from photelm.optics import Camera, Element, Lens
from photelm.rig import preset_names, register_element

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
    before, after = (r.built(3) for r in (rig, rig.with_settings({"embedding.kind": "noise"})))
    assert np.array_equal(before.arrays["diffuser/surfaces"], after.arrays["diffuser/surfaces"])


def test_a_users_element_plugs_in():
    @register_element
    class Filter(Element):
        kind: str = "filter"
        transmission: float = 0.5

        def trace(self, path, specimen):
            return path.masked(lambda y, x: np.full((y.count, x.count), self.transmission**0.5), added_band=0)

    fields = Rig.load("free-space").with_settings(SMALL).to_dict()
    plain = simulator(fields).optics(patterns(1))
    fields["elements"].insert(4, {"kind": "filter", "transmission": 0.25})
    assert simulator(fields).optics(patterns(1)).sum() / plain.sum() == pytest.approx(0.25, rel=0.01)


class Layer(Spec):
    label: str | None = None
    index: float | None = 1.5


@register_element
class Coating(Lens):
    kind: str = "coating"
    label: str | None = None
    """Text,
    or nothing."""
    remark: str | None = "plain"
    mode: Literal["none", "auto"] | None = None
    gain: float | None = 1.0
    orders: dict[int, float] = {}  # noqa: RUF012
    layers: tuple[Layer, ...] = ()
    top: Layer | None = None
    extra: Any = None
    """Anything."""


WORDS = st.sampled_from(["none", "auto", "", "$none", "$text", "$$", "a.b", "\x1b\x7f\r\n\\"]) | st.text(max_size=5)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
TREES = st.recursive(
    st.none() | st.booleans() | st.integers() | NUMBERS | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
LAYERS = st.builds(Layer, label=st.none() | WORDS, index=st.none() | NUMBERS)
COATINGS = st.fixed_dictionaries(
    {
        "label": st.none() | WORDS,
        "remark": st.none() | WORDS,
        "mode": st.sampled_from([None, "none", "auto"]),
        "gain": st.none() | NUMBERS,
        "orders": st.dictionaries(st.integers(-3, 3), NUMBERS, max_size=2),
        "layers": st.lists(LAYERS, max_size=2).map(tuple),
        "top": st.none() | LAYERS,
        "extra": TREES,
    }
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(COATINGS, WORDS)
@example({"extra": {"$none": True}, "label": "none"}, "none")
def test_any_field_of_a_users_element_round_trips(fields, name):
    rig = Rig(name=name, elements=[Coating(focal_length=0.1, **fields)])
    for again in (Rig.from_toml(rig.to_toml()), rig.with_settings({})):
        assert again == rig
        assert {key: getattr(again.elements[0], key) for key in fields} == fields


def test_the_word_none_unsets_text_as_in_format_1():
    rig = Rig.from_toml('elements = [{kind = "coating", focal_length = 1, label = "none", remark = "none"}]')
    assert (rig.elements[0].label, rig.elements[0].remark) == (None, "none")
    assert rig.with_settings({"coating.label": "a"}).with_settings({"coating.label": "auto"}) == rig


@pytest.mark.parametrize("parent", [Lens, Coating])
def test_a_subclass_without_its_own_kind_is_refused(parent):
    class Thick(parent):
        pass

    with pytest.raises(PhotelmError, match="kind of its own"):
        Rig.from_dict({"elements": [Thick(focal_length=0.1)]})
    with pytest.raises(PhotelmError, match="kind of its own"):
        register_element(Thick)
    with pytest.raises(PhotelmError, match="kind of its own"):
        Rig().model_copy(update={"elements": (Thick(focal_length=0.1),)}).with_features(64)


def test_an_unregistered_element_stays_itself():
    class Doublet(Lens):
        kind: str = "doublet"

    rig = Rig(elements=[Doublet(focal_length=0.1)]).with_settings({"doublet.focal_length": 0.2})
    assert type(Rig.from_toml(rig.to_toml()).elements[0]) is Doublet


def test_other_subclasses_that_would_be_lost_are_refused():
    class Cooled(Camera):
        pass

    class Metal(Layer):
        pass

    with pytest.raises(PhotelmError, match="Cooled"):
        Rig.from_dict({"camera": Cooled()})
    with pytest.raises(PhotelmError, match="would change"):
        Rig.from_dict({"elements": [Coating(focal_length=1, top=Metal())]})
