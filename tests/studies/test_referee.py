"""What the optics costs, what stands beside it, and what a paper needs."""

import re
from importlib import import_module
from itertools import product

import numpy as np
import pytest
from matplotlib.text import Text
from scipy.stats import binomtest, poisson

import photelm
from photelm import PhotelmError, Result, Rig
from photelm.data import Dataset, load_dataset
from photelm.evaluation import Problem, Score, Split
from photelm.evaluation.identifiers import are_dealt
from photelm.evaluation.paired import paired_tests
from photelm.model.ledger import showing_operations
from photelm.report.latex import latex_table
from photelm.simulation import Optics, Reference
from photelm.studies.arguments import in_light
from photelm.studies.design.budget import Tried, front_of
from photelm.studies.run.networks import Network, matching_operations
from photelm.training.rival_shapes import shapes_within

from support import csv_rows, relative_error, result_in

SMALL = {"slm.active_area": [64, 64], "camera.pixels": [16, 16]}
PLATE = {"slm.active_area": [96, 96], "camera.region_step": 6}


@pytest.fixture(scope="module")
def digits():
    whole = load_dataset("digits")
    return whole.samples[:600], whole.targets[:600]


@pytest.fixture(scope="module")
def result(digits):
    devices = {"slm.frame_rate": 50, "slm.power_draw": "4 W", "camera.frame_rate": 100, "camera.power_draw": "2 W"}
    return photelm.run(digits, n_features=64, settings=SMALL | devices)


def test_the_ledger_agrees_with_the_counts_and_with_arithmetic(result, digits):
    cost, front = result.summary()["cost"], result.model.feature_map
    counts = np.concatenate(list(front.stream(digits[0]))).sum(axis=1).mean()
    assert cost["detected_photons"] == pytest.approx(counts * 30_000 / 255, rel=0.03)
    assert cost["sent_photons"] == pytest.approx(1e-7 * front.exposure / (6.626e-34 * 2.998e8 / 532e-9), rel=1e-3)
    assert cost["conversions"] == 256 and cost["operations_to_show"] == 64  # a block of the mask is one cell
    assert cost["operations_to_read"] == 64 * 3 + 64 + 64 * 10 and cost["digital_operations"] == 960
    assert cost["seconds"] == pytest.approx(1 / 50, rel=1e-3) and cost["joules"] == pytest.approx(6 / 50, rel=1e-3)
    assert "slm_watts" not in cost["assumed"] and "joules_per_operation" in cost["assumed"]


def test_only_a_mask_on_the_slm_costs_additions():
    assert showing_operations(Rig.load("diffractive"), (28, 28)) == 672**2
    assert showing_operations(Rig.load("diffractive-plate"), (28, 28)) == 0


def test_a_mask_on_a_plate_is_the_same_mask_on_an_ideal_slm():
    ideal = {"slm.crosstalk": 0, "slm.unmodulated": 0}
    patterns = np.random.default_rng(0).random((3, 8, 8), np.float32)
    plate = Rig.load("diffractive-plate").with_settings(PLATE).built()
    on_slm = plate.without_arrays().with_settings(ideal | {"embedding.on_plate": False}).built()
    on_plate = plate.with_settings(ideal)
    assert relative_error(*(Optics.compile(own, (8, 8))(patterns) for own in (on_plate, on_slm))) < 5e-3
    assert relative_error(Optics.compile(plate, (8, 8))(patterns), Reference(plate, (8, 8)).power(patterns)) < 5e-3
    assert not plate.blank_hologram().any() and np.array_equal(
        plate.exports()["masks/plate.png"], on_slm.blank_hologram()
    )


def test_a_plate_trains_as_it_simulates_and_a_bench_has_it_too():
    torch = pytest.importorskip("torch")
    patterns = np.random.default_rng(0).random((3, 8, 8), np.float32)
    layer = photelm.nn.OpticalLayer("diffractive-plate", (8, 8), settings=PLATE | {"slm.unmodulated": 0.2})
    expected = Reference(layer.to_rig(), (8, 8)).power(patterns).reshape(3, -1)
    light = layer.light(torch.from_numpy(patterns))
    assert relative_error(light.detach().numpy(), expected) < 5e-3
    light.sum().backward()
    assert all(own.grad.abs().sum() > 0 for own in layer.parameters())
    with photelm.nn.OpticalLayer(layer.to_rig(), (8, 8), bench="virtual") as measured:
        assert np.corrcoef(measured(torch.from_numpy(patterns)).ravel(), expected.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("detector", [None, "click"])
def test_photons_are_detected_with_poissons_statistics(digits, detector):
    found = photelm.run(digits, n_features=64, settings=SMALL, photons=40, detector=detector)
    front = found.model.feature_map
    assert found.cost.detected_photons == pytest.approx(40) and found.cost.conversions == 64
    counts = np.concatenate(list(front.stream(np.repeat(digits[0][:1], 3000, axis=0), np.arange(3000))))
    shown = front.encoding.patterns(front.encoding.values(digits[0][:1]))
    means = front.simulator.light(shown)[0] * front.simulator.detector.electrons_per_share
    assert np.mean(counts == 0, axis=0) == pytest.approx(poisson.pmf(0, means), abs=0.04)
    assert counts.mean(axis=0) == pytest.approx(1 - np.exp(-means) if detector else means, abs=0.12)
    assert means.sum() == pytest.approx(40, rel=0.3)


def test_the_users_read_noise_stays_and_more_light_helps(digits):
    found = photelm.sweep(
        digits, vary={"photons": [30, 30_000]}, n_features=64, settings=SMALL | {"camera.read_noise": 0.1}
    )
    dim, bright = (point for point in found.points if point.full_rig)
    assert dim.full_rig["camera"]["read_noise"] == 0.1 and dim.score.test + 0.2 < bright.score.test


def test_a_bench_sets_its_exposure_for_the_photons(digits, tmp_path):
    settings = SMALL | {"camera.photons": 2e5, "camera.bit_depth": 12}
    recording = photelm.record((digits[0][:60], digits[1][:60]), bench="virtual", out=tmp_path / "r", settings=settings)
    features = np.concatenate([block for _, block in recording.corrected()])
    assert features.sum(axis=1).mean() * 30_000 / 4095 == pytest.approx(2e5, rel=0.1)


@pytest.mark.parametrize("full_well", [1, 65_535])
def test_training_counts_have_the_slope_of_their_mean(full_well):
    torch = pytest.importorskip("torch")
    from photelm.nn.counting import counted

    means = torch.full((20_000, 1), 0.7, requires_grad=True)
    counts = counted(means, photelm.optics.Camera(read_noise=0, full_well=full_well), np.random.default_rng(0))
    counts.sum().backward()
    assert float((counts == 0).float().mean()) == pytest.approx(np.exp(-0.7), abs=0.01)
    assert float(means.grad.mean()) == pytest.approx(np.exp(-0.7) if full_well == 1 else 1, abs=0.02)


def test_training_for_few_photons(digits):
    pytest.importorskip("torch")
    found = photelm.run(digits, "diffractive-plate", settings=PLATE, photons=60, train_optics=True, epochs=60)
    assert found.score.value > found.baselines["untrained"].value + 0.2
    assert found.cost.digital_operations == 220 and found.cost.detected_photons == pytest.approx(60)


def problem_of(targets, ties=None):
    rows = np.arange(len(targets))
    return Problem(Dataset("made", rows[:, None], targets, "classification"), Split(rows, rows, "", ties=ties)), rows


def test_the_paired_test_is_mcnemars_and_counts_a_group_once():
    truth = np.arange(300) % 2
    first, second = truth.copy(), truth.copy()
    first[:6], second[6:24] = 1 - truth[:6], 1 - truth[6:24]
    (pair,) = paired_tests(*problem_of(truth), {"a": first, "b": second}, "accuracy")
    assert pair.lead == pytest.approx(0.04) and pair.p == pytest.approx(binomtest(6, 24).pvalue, abs=0.005)
    (pair,) = paired_tests(*problem_of(truth, np.arange(300) // 6), {"a": first, "b": second}, "accuracy")
    assert pair.p == pytest.approx(binomtest(1, 4).pvalue, abs=0.02)


def test_every_methods_predictions_are_stored(result, tmp_path):
    folder = result.save(tmp_path / "r")
    rows = csv_rows(folder / "baseline-predictions.csv")
    right = np.mean([int(row["linear"]) == truth for row, truth in zip(rows, result.truth, strict=True)])
    assert right == pytest.approx(result.baselines["linear"].value)
    assert len(csv_rows(folder / "pairs.csv")) == 6 and Result.load(folder).summary() == result.summary()


@pytest.mark.parametrize(("budget", "picture"), list(product([30, 220, 3000, 40_000], [(), (1, 28, 28)])))
def test_a_networks_operations_are_those_that_pytorch_counts(budget, picture):
    torch = pytest.importorskip("torch")
    from torch.utils.flop_counter import FlopCounterMode

    from photelm.training.rivals import _network

    for shape in shapes_within(budget, 784, 10, picture):
        with FlopCounterMode(display=False) as counter:
            _network(shape).eval()(torch.zeros(1, *shape.inputs))
        assert budget / 2 < counter.get_total_flops() / 2 == shape.operations <= budget or shape.operations == 7840


def test_the_matching_size_lies_between_two_networks():
    networks = {"a": Network(100, ""), "b": Network(10_000, "")}
    scores = {name: Score({"accuracy": value}, {}) for name, value in {"a": 0.6, "b": 0.9}.items()}
    found = [matching_operations(networks, scores, Score({"accuracy": own}, {})) for own in (0.5, 0.8, 0.95)]
    assert found == [("at most", 100), ("about", pytest.approx(1000)), ("more than", 10_000)]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_rivals_of_a_file_that_holds_its_inputs(digits, tmp_path, photelm, monkeypatch, task):
    pytest.importorskip("torch")
    monkeypatch.setattr(import_module(Network.__module__), "_LADDER", (3000,))
    monkeypatch.setattr("photelm.training.rivals._TRIAL_STEPS", 40)
    monkeypatch.setattr("photelm.training.rivals._FEWEST_STEPS", 100)
    images, labels = digits
    features = np.abs(images.reshape(600, -1) @ np.random.default_rng(0).normal(size=(64, 12))) ** 2
    targets = labels if task == "classification" else images[:, :4].mean(axis=(1, 2)) + 0.01 * np.sin(np.arange(600))
    np.savez(tmp_path / "a.npz", X=images, H=features, y=targets)
    printed = photelm("fit", tmp_path / "a.npz", "--rivals", "--shuffled", "--out", "r").out
    found = result_in("r")
    assert {"linear", "cos_sin", "equal_cost_network", "network_3000"} <= found["baselines"].keys()
    assert found["baselines"]["equal_cost_network"]["operations"] <= found["cost"]["operations_to_read"]
    larger = found["baselines"]["network_3000"]
    assert larger["accuracy"] > 0.9 if task == "classification" else larger["nrmse"] < found["metrics"]["nrmse"] / 2
    assert found["matching_network"]["sentence"] in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readout": "lassoo"}, "lasso"),
        ({"readout": "logistic", "task": "regression"}, "cannot predict"),
        ({"photons": -1}, "--photons"),
        ({"photons": 10, "detector": "camera", "n_features": 256}, "Raise --photons"),
        ({"detector": "clicks"}, "click"),
    ],
)
def test_bad_options_get_a_message(digits, options, message):
    with pytest.raises(PhotelmError, match=message):
        photelm.run(digits, settings=SMALL, **options)


def test_close_counts_are_no_serial_numbers():
    counts = np.random.default_rng(0).normal(40_000, 8000, 3000).round()
    assert not are_dealt(counts) and are_dealt(np.append(np.arange(3000.0), [5, 9]))


def test_a_design_keeps_to_its_budget_and_shows_the_front(digits):
    limits = {"photons": 5000, "max_detectors": 64, "max_operations": 600}
    found = photelm.design(digits, "free-space", minutes=0.02, settings=SMALL, **limits)
    assert 450 < found.cost.digital_operations <= 600 and found.cost.detected_photons == pytest.approx(5000)
    photons = found.fronts["photons"]
    assert photons[0].costs["photons"] == pytest.approx(5000 / 64) and photons[0].accuracy < photons[-1].accuracy
    assert len(list(found.page().chart("front").rows)) >= 6
    tried = [Tried({"x": cost}, loss, None) for cost, loss in ((3, 1), (1, 5), (2, 6), (3, 0.5))]
    assert [own.loss for own in front_of(tried, "x")] == [5, 0.5]


def test_a_result_is_ready_for_a_paper(result, tmp_path):
    folder = result.save(tmp_path / "r", column_width="86 mm")
    methods, entries = ((folder / name).read_text(encoding="utf-8") for name in ("methods.md", "references.bib"))
    assert result.score.describe() in methods and "532 nm" in methods and "simulated" in methods
    assert set(re.findall(r"@(\w+)", methods)) == set(re.findall(r"^@\w+\{(\w+),", entries, re.MULTILINE))
    pdf = (folder / "figures/penalty.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(86 / 25.4 * 72)
    assert {text.get_fontsize() for text in result.figure("penalty", "86 mm").findobj(Text) if text.get_text()} == {7}
    assert r"\%" in (folder / "tables.tex").read_text(encoding="utf-8")
    with pytest.raises(PhotelmError, match="86 mm"):
        result.figure("penalty", 86)


def test_a_users_text_stays_text_in_latex():
    assert r"\textbackslash{}input\{a\_b\} \& 5\% & {[}x]" in latex_table("", (), [[r"\input{a_b} & 5%", "[x]"]])


def test_a_camera_keeps_its_own_pixels_and_a_click_needs_photons():
    rig = Rig.load("free-space").with_features(64)
    own = in_light(rig, 1e8, "camera").camera
    assert (own.pixels, own.binning, own.full_well) == (rig.camera.pixels, 8, rig.camera.full_well)
    assert in_light(rig, 1e8, None).camera.pixels == (8, 8)
    with pytest.raises(PhotelmError, match="Give --photons"):
        in_light(rig, None, "click")


def test_the_curves_of_a_training_have_its_light_its_metric_and_its_epochs(digits):
    pytest.importorskip("torch")
    x, y = digits
    rows = np.flatnonzero((y < 2) | (y == 2) & (np.arange(len(y)) % 3 == 0))
    uneven = (x[rows], y[rows])
    options = {"settings": PLATE, "photons": 3, "detector": "click", "train_optics": True, "epochs": 1}
    found = photelm.run(uneven, "diffractive-plate", **options)
    training = found.training
    assert found.score.metric == "balanced_accuracy" and 0.5 < training.curve[-1].epoch <= 2
    assert training.curve[0].validation == pytest.approx(1 / 3)  # the untrained head answers with one class
    assert training.photons[-1][1] == pytest.approx(1 / 3)  # in bright light, every detector always clicks
    assert 0.2 < training.detectors["random"][0][1] < 0.7  # in full light it is above 0.9


def test_the_front_rises_in_what_is_drawn():
    better, cheaper = Tried({"detectors": 25}, 0.5, 0.59), Tried({"detectors": 16}, 0.6, 0.65)
    assert front_of([better, cheaper], "detectors") == [cheaper]
