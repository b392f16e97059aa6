# %% [markdown]
# # From simulation to a bench
#
# A *bench* is a real SLM and a real camera. In this tutorial you take a rig from simulation to a bench: you check the
# hardware, record a data set, and train on the recording. The *virtual bench* stands in for the hardware. It simulates
# the two devices, and can be given their usual faults.
#
# ## Choose the rig by simulation
#
# This rig is small, with 64 x 64 pixels of the SLM and 20 x 20 of the camera, so that each step takes seconds.

# %%
from pathlib import Path

from sklearn.datasets import load_digits

import photelm

rig = photelm.Rig.load("free-space").with_settings({"slm.active_area": [64, 64], "camera.pixels": [20, 20]})
digits = load_digits()
known = (digits.images[:400], digits.target[:400])
simulated = photelm.run(known, rig)
simulated.metrics["accuracy"]

# %% [markdown]
# ## Name the devices
#
# A *bench file* says which devices to use. This one asks for the virtual bench, with a camera that delivers each frame
# one frame late, as many do. For real hardware you [name the drivers](../bench.md#2-name-the-devices) here instead,
# and all the following steps stay the same.

# %%
bench = Path("virtual-bench.toml")
bench.write_text("[virtual]\nlag = 1\n")

# %% [markdown]
# ## Check the bench
#
# `check` measures what could spoil a long recording, and gives each finding a verdict. It finds the camera's lag by
# itself. On a real bench, let it watch the stability for a minute, as it does by default.

# %%
photelm.check(bench=bench, rig=rig, seconds=1)

# %% [markdown]
# ## Record and fit
#
# `record` shows each sample on the SLM and stores the camera's features in a folder. If it is interrupted, the same
# call goes on where it stopped. `fit` then trains a readout on those features, without simulating anything.

# %%
recording = photelm.record(known, rig, bench=bench, out="first-recording")
measured = photelm.fit(recording)
measured

# %% [markdown]
# Both scores are for the same test samples, because one seed gives `run` and `record` the same split. They are close
# here, since the virtual bench has the very optics that was simulated. A real bench never has quite that, which is why
# you train on its own frames.
#
# ## Predict new samples
#
# New samples must pass through the same optics as the training samples did. With `model`, `record` sets the bench up
# as it was then, and checks that it has not changed.

# %%
new = photelm.record(digits.images[400:420], bench=bench, model=measured, out="second-recording")
predictions = photelm.predict(measured, new)
(predictions["prediction"] == digits.target[400:420]).mean()

# %% [markdown]
# The page on [the bench](../bench.md) gives these steps as commands, and adds how to calibrate an SLM.
