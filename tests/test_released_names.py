"""A program that follows the manual of release 0.1 keeps working. Its names and snippets are repeated here."""

import pkgutil

import numpy as np
import pytest
from sklearn.datasets import load_digits

SMALL = {"slm.active_area": [32, 32], "camera.pixels": [16, 16]}
NAMES = {
    "photelm": "Model OpticalFeatures PhotelmError PhotonicClassifier PhotonicForecaster PhotonicRegressor Rig Sound",
    "photelm.data": "load_dataset read_frames",
    "photelm.data.series": "load_series",
    "photelm.diagnostics": """KernelFit cka class_separation cosine_kernel distance_preservation double_centered
        effective_rank embed_in_plane feature_kernel fit_theories pairwise_distances regime target_kernel""",
    "photelm.lab": "Display Sensor Station Station.expose",
    "photelm.model.forecaster": "Forecaster.load",
    "photelm.optics": "Element Element.realize Fiber LightPath laguerre_gauss phase_screens r0_from_cn2 r0_from_strehl",
    "photelm.readout": "RidgeReadout.partial_fit",
    "photelm.readout.soft": "bit_llrs",
    "photelm.rig": "Realization register_element",
    "photelm.simulation": "Reference Simulator Simulator.expose",  # the manual named them without their module
    "photelm.studies": "run",
    "photelm.studies.sweep": "sweep",
}


@pytest.mark.parametrize("name", [f"{module}:{name}" for module, names in NAMES.items() for name in names.split()])
def test_a_released_name_can_be_called(name):
    assert callable(pkgutil.resolve_name(name))


def test_the_estimators_and_a_saved_model(tmp_path):
    from photelm import Model, OpticalFeatures, PhotonicClassifier, PhotonicRegressor, Rig

    X, y = load_digits(n_class=2, return_X_y=True)
    options = {"rig": Rig.load("free-space").with_settings(SMALL), "n_features": 64, "random_state": 0}
    machine = PhotonicClassifier(**options).fit(X[:200], y[:200])
    machine.model_.save(tmp_path / "model.npz")
    assert np.mean(Model.load(tmp_path / "model.npz").predict(X[200:]) == y[200:]) > 0.9
    assert PhotonicRegressor(**options).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.6
    assert OpticalFeatures(**options).fit_transform(X).shape == (len(X), 64)


def test_forecasting_a_named_series():
    from photelm import PhotonicForecaster
    from photelm.data.series import load_series

    series = load_series("mackey-glass").values[:, 0]
    assert PhotonicForecaster("loop", horizon=10, n_features=64).fit(series[:600]).score(series[600:900]) > 0.8


def test_the_optics():
    from photelm import Rig
    from photelm.optics import Fiber, laguerre_gauss, phase_screens, r0_from_cn2, r0_from_strehl

    beta = Fiber(core_diameter=10e-6, na=0.22, profile="step", n_core=1.457).modes(633e-9).beta
    assert beta.max() == pytest.approx(2 * np.pi * 1.457 / 633e-9, rel=1e-3)
    assert Rig.load("fiber").with_settings({"fiber.mixing": 0.1}) != Rig.load("fiber")
    axis = np.linspace(-0.03, 0.03, 16)
    assert laguerre_gauss(azimuthal=1, radial=0, waist=0.01, y=axis, x=axis).shape == (16, 16)
    assert phase_screens(count=2, size=16, pitch=1e-3, r0=0.01, rng=0, outer_scale=10).shape == (2, 16, 16)
    assert r0_from_strehl(strehl=0.9, waist=0.01) > r0_from_strehl(strehl=0.5, waist=0.01)
    fried = (0.423 * (2 * np.pi / 1e-6) ** 2 * 1e-14 * 1e3) ** -0.6
    assert r0_from_cn2(cn2=1e-14, distance=1e3, wavelength=1e-6) == pytest.approx(fried, rel=0.01)


def test_an_element_of_ones_own_in_the_run_study():
    from photelm import Rig, studies
    from photelm.data import load_dataset
    from photelm.optics import Element
    from photelm.rig import register_element

    @register_element
    class ReleasedVortex(Element):
        kind: str = "released-vortex"
        charge: int = 1

        def trace(self, path, specimen):
            return path.masked(lambda y, x: np.exp(1j * self.charge * np.arctan2(y.positions[:, None], x.positions)))

    fields = Rig.load("free-space").with_settings(SMALL).to_dict()
    fields["elements"].insert(4, {"kind": "released-vortex", "charge": 2})
    result = studies.run(load_dataset("digits"), Rig.from_dict(fields).with_features(64))
    assert 0.6 < result.score.value < 1


def test_a_sweep_from_python():
    from photelm import Rig
    from photelm.data import load_dataset
    from photelm.studies.sweep import sweep

    rig = Rig.load("free-space").with_settings(SMALL).with_features(16)
    points = sweep([load_dataset("digits")], rig, {"camera.bit_depth": [4, 8]}).tables["points"]
    assert set(points["camera.bit_depth"].dropna()) == {4, 8}


def test_reading_frames(tmp_path):
    from photelm.data import read_frames

    frames = np.arange(60, dtype=np.uint16).reshape(3, 4, 5)
    np.savez(tmp_path / "frames.npz", counts=frames)
    assert np.array_equal(read_frames(tmp_path / "frames.npz", axis="first", key="counts"), frames)
