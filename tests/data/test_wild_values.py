import numpy as np
import pytest

from photelm import PhotelmError
from photelm.data.series import load_series
from photelm.data.wild_values import find_wild

STEPS = np.arange(600)
WAVE = np.sin(STEPS / 8) + 0.01 * np.random.default_rng(0).normal(size=600)


def spoiled(series, steps, value):
    return np.where(np.isin(STEPS, steps), value, series)


@pytest.mark.parametrize("code", [9999, -999, -99.99, np.float32(999.9), -32768, 9.96921e36, 9.9e37])
@pytest.mark.parametrize("steps", [[0], [599], [100, 520], range(200, 206), range(5, 600, 4)])
def test_codes_are_filled_and_named(code, steps):
    series = load_series(spoiled(WAVE, steps, code))
    assert series.filled == list(steps) and f"code {float(code):g} in row {steps[0]}" in series.notes[0]
    assert series.values[:, 0] == pytest.approx(WAVE, abs=0.15)


@pytest.mark.parametrize(
    ("clean", "steps", "value"),
    [
        (WAVE, [300], 30),
        (WAVE, [599], -12),
        (WAVE, [50, 51, 52, 400], 25 + STEPS),
        (STEPS + WAVE, [100], 400),
        (1013 + WAVE, range(200, 260), 0),
        (WAVE, range(0, 600, 10), -200),
    ],
    ids=["spike", "last-step", "burst", "within-a-trend", "dropout", "unknown-code"],
)
def test_other_wild_values_are_asked_about(clean, steps, value):
    values = spoiled(clean, steps, value)
    with pytest.raises(PhotelmError, match=rf"in row {steps[0]}.*--outliers fill.*--outliers keep"):
        load_series(values)
    assert load_series(values, outliers="fill").filled == list(steps)
    kept = load_series(values, outliers="keep")
    assert kept.values[:, 0].tolist() == values.tolist() and f"row {steps[0]}" in kept.notes[0]


def test_a_file_names_the_line_of_a_code_in_its_target(tmp_path):
    rows = np.column_stack([WAVE, spoiled(WAVE, [7], -999)])
    np.savetxt(tmp_path / "s.csv", rows, delimiter=",", header="rain,flow", comments="")
    series = load_series(tmp_path / "s.csv", ["flow"])
    assert "'flow' has the missing-value code -999 in line 9." in series.notes[-1]
    assert series.targets == pytest.approx(series.values, abs=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_series_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    ordinary = {
        "noise": rng.normal(size=600),
        "returns": rng.standard_t(4, 600),
        "rain": rng.exponential(5, 600).round(1) * (rng.random(600) < 0.2),
        "counts": rng.poisson(90, 600),
        "events": rng.random(600) < 0.01,
        "pulses": 0.01 * WAVE + (STEPS % 25 == 0),
        "walk": np.cumsum(rng.normal(size=600)),
        "growth": np.exp(STEPS / 10),
        "shift": WAVE + 100 * (STEPS > 580),
        "through 999": STEPS + 400,
        "clipped": WAVE.clip(-0.5, 0.5),
    }
    assert not [name for name, values in ordinary.items() if np.any(find_wild(values.astype(float)))]
