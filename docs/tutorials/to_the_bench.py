# %% [markdown]
# # From simulation to a bench in ten minutes
#
# A *bench* is a real SLM and a real camera. No bench stands quite as it was drawn, so a readout from simulation fails
# on it. In this tutorial you see that happen, fit a *twin* of the bench from about forty frames, and train a readout on
# the twin that does work. The *virtual bench* stands in for the hardware.
#
# ## Choose the rig by simulation
#
# This rig is small, with 96 x 96 pixels of the SLM and 30 x 30 of the camera, so that each step takes seconds.

# %%
from pathlib import Path

from sklearn.datasets import load_digits

import photelm

rig = photelm.Rig.load("free-space").with_settings({"slm.active_area": [96, 96], "camera.pixels": [30, 30]})
digits = load_digits()
known = (digits.images[:1600:4], digits.target[:1600:4])
new, truth = digits.images[1:1600:40], digits.target[1:1600:40]
simulated = photelm.run(known, rig)
simulated.metrics["accuracy"]

# %% [markdown]
# ## Name the devices
#
# A *bench file* says which devices to use. For real hardware you [name the drivers](../bench.md#2-name-the-devices) in
# it, and all the following steps stay the same. This one asks for a virtual bench whose camera is shifted, turned and
# out of focus, and delivers each frame one frame late. Its SLM blurs the phase from pixel to pixel.

# %%
faults = {"camera.offset": ["15 um", "-10 um"], "camera.rotation": "3 deg", "camera.defocus": "0.3 mm"}
rig.with_settings(faults | {"slm.crosstalk": 0.6}).save("table.toml")
bench = Path("virtual-bench.toml")
bench.write_text('[virtual]\nrig = "table.toml"\nlag = 1\n')

# %% [markdown]
# ## Check the bench
#
# `check` measures what could spoil any measurement, and gives each finding a verdict. On a real bench, let it watch the
# stability for a minute, as it does by default.

# %%
photelm.check(bench=bench, rig=rig, seconds=1)

# %% [markdown]
# ## Try the simulated model
#
# With `bench`, `predict` shows each sample and answers from the camera's frame. It first compares a few frames with
# those that the model expects. Here they differ, so it refuses to answer.

# %%
try:
    photelm.predict(simulated, new, bench=bench)
except photelm.PhotelmError as refusal:
    print(refusal)

# %% [markdown]
# ## Fit a twin
#
# `calibrate_rig` shows eight holograms, and finds the rig that explains their frames. Compare what it found with the
# faults above.

# %%
twin = photelm.calibrate_rig(bench=bench, rig=rig)
twin

# %% [markdown]
# ## Train on the twin, and predict on the bench
#
# The twin is an ordinary rig, so training on it takes no time on the bench, however large the data set is.

# %%
on_twin = photelm.run(known, twin.rig)
predictions = photelm.predict(on_twin, new, bench=bench)
(predictions["prediction"] == truth).mean()

# %% [markdown]
# ## Compare with a full recording
#
# The slow way trains on the bench's own frames. `record` shows every sample on the SLM and stores the camera's
# features in a folder, and `fit` trains a readout on them.

# %%
recording = photelm.record(known, twin.rig, bench=bench, out="first-recording")
measured = photelm.fit(recording)
measured

# %% [markdown]
# The page on [the twin](../twin.md) gives these steps as commands, and goes on to trained masks. The page on
# [the bench](../bench.md) tells how to connect real devices.
