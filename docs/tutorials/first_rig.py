# %% [markdown]
# # A first rig
#
# In this tutorial you follow a handwritten digit through a simulated optical table, train that table to read digits,
# change one of its parts, and then build a table of your own. Nothing is downloaded.
#
# ## Look at a rig
#
# A *rig* is the description of an optical table. photelm comes with several, which are called *presets*. In the preset
# `free-space`, a laser lights a spatial light modulator (SLM), a small display that delays the light at each pixel.
# Two lenses and an iris carry the light to a camera that stands just out of focus.

# %%
from sklearn.datasets import load_digits

import photelm
from photelm.optics import Camera, FreeSpace, Lens

rig = photelm.Rig.load("free-space")
rig

# %% [markdown]
# ## Follow one image
#
# The SLM turns each gray value into a phase, and adds a fixed random mask. `trace` shows the light behind each part.
# On the camera, the waves from neighboring parts of the image interfere and form *speckle*, a pattern of bright grains.

# %%
image = load_digits().images[0] / 16  # 8 x 8 gray values from 0 to 1
planes = rig.trace(image)
planes

# %% [markdown]
# Each plane holds the complex `field` and the `intensity`, on the axes `x` and `y` in meters. Its `share` tells how
# much of the laser's power has come this far. About half is lost at the SLM, since the round beam overfills its square.

# %%
planes["camera"].share

# %% [markdown]
# ## Train it
#
# The optics never changes. What is trained is the *readout*, a weighted sum of the camera's values, which are called
# *features*. `run` simulates a frame for each of 1,797 digits, fits the weights on four fifths of them, and tests on
# the rest. Here the camera's pixels are summed into 256 features, to keep this quick.

# %%
result = photelm.run("digits", rig, n_features=256)
result

# %% [markdown]
# Read the score beside the *baselines*, which are the same readout without any optics. The optics has helped only if
# it beats the best of them by more than the intervals allow for chance. Every number and figure is yours to use.

# %%
result.metrics["accuracy"]

# %%
result.figures["confusion"]

# %% [markdown]
# ## Change a part
#
# A rig cannot be edited in place, so `with_settings` returns a changed copy. Here the camera is a poor one, with only
# eight levels of brightness.

# %%
coarse = rig.with_settings({"camera.bit_depth": 3})
photelm.run("digits", coarse, n_features=256).tables["scores"]

# %% [markdown]
# In a terminal, the same run is `photelm run digits --features 256 --set camera.bit_depth=3`. It also writes a report.
#
# ## Build your own
#
# A rig is a list of *elements* between an SLM and a camera. Whatever you leave out has a default, as the laser and the
# SLM do here. This camera stands 20 mm in front of the focus of a single lens.

# %%
optics = [Lens(focal_length="100 mm"), FreeSpace(distance="80 mm")]
own = photelm.Rig(elements=optics, camera=Camera(pixels=(32, 32), pixel_pitch="12 um"))
photelm.run("digits", own).tables["scores"]

# %% [markdown]
# Next, train on [your own data](own_data.py), or read more about [rigs](../rigs.md).
