"""The passive fast loop forecasts a chaotic series ten steps ahead."""

from photelm import PhotonicForecaster
from photelm.data.series import load_series

series = load_series("mackey-glass").values[:, 0]
forecaster = PhotonicForecaster("loop", horizon=10, n_features=256).fit(series[:1000])
print(f"R^2: {forecaster.score(series[1000:1500]):.3f}")
