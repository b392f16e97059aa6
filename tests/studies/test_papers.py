import json
from dataclasses import replace

import numpy as np
import pytest

from photelm import Result, Rig
from photelm.data import load_dataset
from photelm.encoding import fit_encoding
from photelm.model.feature_map import FeatureMap, Lighting
from photelm.optics import Element
from photelm.rig import register_element
from photelm.studies.papers import fiber_page, fiber_paper
from photelm.studies.papers.claims import judge
from photelm.studies.papers.fiber_benches import Assumptions
from photelm.studies.papers.reproduce import FiberResult
from photelm.studies.sweep.outcomes import Details, Outcome, PointScore

from support import SMALL

SCORES = 0.9 + np.array([-1, 0, 1]) / 1000  # two such sets give an interval of 0.23 points to each side


@pytest.mark.parametrize(
    ("gain", "word"), [(-25, "disagrees"), (25, "disagrees"), (0.2, "agrees"), (-0.2, "agrees"), (-0.5, "inconclusive")]
)
def test_a_claim_of_no_effect_is_judged_on_both_sides(gain, word):
    assert judge("", SCORES + gain / 100, SCORES, claims_effect=False).word == word


@pytest.mark.parametrize(
    ("gain", "text"),
    [(5, "agrees in size too"), (1, "agrees in direction only"), (20, "agrees in direction only"), (-5, "disagrees")],
)
def test_the_size_of_an_effect_is_judged_apart_from_its_direction(gain, text):
    assert str(judge("", SCORES + gain / 100, SCORES, published=5.1)) == f"{text} ({gain:+.2f} ± 0.23)"


def test_the_launch_is_off_axis_by_the_same_share_of_each_core():
    rigs = Assumptions().rigs()
    for bench, offset in {"25 um": 6.25e-6, "6 dB": 12.5e-6, "OM1": 15.625e-6}.items():
        (fiber,) = (element for element in rigs[bench].elements if element.name == "fiber")
        assert np.hypot(*fiber.launch_offset) == pytest.approx(offset)


def test_the_result_names_the_assumption_that_reverses_a_verdict(monkeypatch, tmp_path):
    monkeypatch.setattr(fiber_paper, "load_dataset", lambda name: replace(load_dataset("digits"), name=name))
    monkeypatch.setattr(fiber_page, "_CHARTS", {})
    assumed = Assumptions(features=64)
    points = []
    for point in fiber_paper.fiber_points(assumed, False, 0, 3, 100):
        # Made-up scores, in which pellets gain 5 points unless they mix weakly.
        gains = point.labels["bench"] == "pellets" and point.labels["values"] != "pellet mixing 0.3"
        score = SCORES[point.seed] + (0.05 if gains else 0)
        counts = {"chosen_penalty": 1, "n_train": 80, "n_test": 20, "n_features": 64}
        score = PointScore(metric="accuracy", test=score, test_low=0, test_high=1, **counts)
        rig = point.rig and point.rig.to_dict()
        details = point.detailed and Details(np.zeros(1), np.zeros(1), np.ones(point.rig.camera.n_features))
        points.append(
            Outcome(point.data.problem.dataset.name, point.labels, point.seed, rig, score, None, details or None)
        )
    result = FiberResult(points=points, data=[], name="fiber", assumed=assumed, reduced=True)
    loaded = Result.load(result.save(tmp_path))
    assert loaded.summary() == result.summary() and len(repr(loaded)) < 1500
    assert loaded.tables["claims"].effect[0] == pytest.approx(5)

    mixing = json.loads((tmp_path / "result.json").read_text())["robustness"][0]
    assert (mixing["verdict"]["word"], mixing["verdict"]["size"]) == ("agrees", "agrees")
    assert list(mixing["flipped_by"]) == ["pellet mixing 0.3"]
    assert mixing["alternatives"]["loose mixing 0.3"]["effect"] == pytest.approx(5)
    assert "5% saturated" not in mixing["alternatives"]
    assert "disagrees: pellet mixing 0.3" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_multimodal_preset_has_no_carrier_and_blocks_the_zero_order():
    rig = Rig.load("multimodal")
    (iris,) = (element for element in rig.elements if element.name == "iris")
    assert rig.slm.carrier_period is None
    assert np.hypot(*iris.offset) > iris.diameter / 2


IMAGES = np.random.default_rng(0).random((40, 7, 7))
RIG = Rig.load("free-space").with_settings(SMALL)


def test_dark_features_are_counted_and_noted():
    encoding = fit_encoding(IMAGES, 0)
    fiber = Rig.load("fiber-25um")
    image = 25e-6 * 20  # the core, magnified
    snug, wide = (
        FeatureMap.fit(fiber.with_settings({"camera.pixel_pitch": width / 64}), encoding, IMAGES, 0).lighting
        for width in (0.7 * image, 3 * image)
    )
    assert snug.notes() == []
    lit_radius = 6 * np.sqrt((1 - wide.dark) / np.pi)  # in core radii; the modes reach a little into the cladding
    assert 1 < lit_radius < 1.3
    assert f"{wide.dark:.0%}" in wide.notes()[0]
    assert wide.saturated == pytest.approx(0.01, abs=0.003)


def test_the_lighting_of_format_1_has_no_notes():
    assert Lighting(budget={"camera": 0.5}, saturated=0.01, histogram=[1]).notes() == []


class Remembering(Element):
    kind: str = "remembering"

    def adapted(self, specimen, patterns, rng):
        return {"mean": patterns.mean(axis=0)}

    def trace(self, path, specimen):
        return path


def test_an_element_that_adapts_is_not_reused_for_other_data():
    register_element(Remembering)
    rig = RIG.with_settings({"elements": [*RIG.elements, Remembering()]})
    encoding = fit_encoding(IMAGES, 0)
    first = FeatureMap.fit(rig, encoding, IMAGES, 0)
    after, alone = (FeatureMap.fit(rig, encoding, IMAGES**3, 0, like) for like in (first, None))
    assert np.array_equal(*(built.rig.arrays["remembering/mean"] for built in (after, alone)))
    assert FeatureMap.fit(rig, encoding, IMAGES, 0, first).simulator.optics.operator is first.simulator.optics.operator
