# %% [markdown]
# # Your own element
#
# An *element* is anything between the SLM and the camera, such as a lens or a fiber. In this tutorial you write one
# that photelm lacks: a spiral phase plate, which delays the light by a phase that grows with the angle around the axis.
#
# ## Write the class
#
# The class needs a `kind`, which is its name in rig files, and a method `trace`, which takes the light before the
# element and returns the light after it. Further fields, such as `charge`, become settings of the rig.
#
# `path.masked` multiplies the field by a thin screen. photelm chooses a grid, and calls your function with its two
# axes, whose `positions` are in meters.

# %%
import numpy as np
from sklearn.datasets import load_digits

import photelm
from photelm.optics import Element, phasor
from photelm.rig import register_element


@register_element
class Vortex(Element):
    """A spiral phase plate."""

    kind: str = "vortex"
    charge: int = 1
    """How many times the phase runs through 2 pi around the axis."""

    def trace(self, path, arrays):
        def transmission(y, x):
            angle = np.arctan2(y.positions[:, None], x.positions)
            return np.exp(1j * self.charge * angle)

        return path.masked(transmission)

    def facts(self):
        return [f"charge {self.charge}"]  # for the drawing of the rig


# %% [markdown]
# ## Put it on the table
#
# Take a preset apart into plain dictionaries, and insert the plate right behind the iris.

# %%
fields = photelm.Rig.load("free-space").to_dict()
names = [element["name"] for element in fields["elements"]]
fields["elements"].insert(names.index("iris") + 1, {"kind": "vortex", "charge": 2})
rig = photelm.Rig.from_dict(fields)
rig

# %% [markdown]
# ## Check the physics
#
# Test a new element against something that you know. A plate that only shifts the phase must absorb nothing, so as
# much power must leave it as left the iris.

# %%
planes = rig.trace(load_digits().images[0] / 16)
assert np.isclose(planes["vortex"].share, planes["iris"].share, rtol=0.02)
planes

# %% [markdown]
# ## Use it like any other
#
# A *sweep* trains and tests the rig once for each value of a field. A charge of 0 is a flat plate.

# %%
photelm.sweep("digits", rig, {"vortex.charge": [0, 2]}, n_features=256, samples=600)

# %% [markdown]
# If your element has something random about it, such as a rough surface, draw that in a method
# `realize(self, wavelength, rng)`, which returns a dictionary of arrays. `trace` receives them as `arrays`, and a saved
# model stores them.
#
# ## An element that depends on the light
#
# `path.nonlinear` is a thin screen whose function gets the intensity in W/m^2. A Kerr medium delays the light in
# proportion to that. `phasor(phase)` is exp(i phase), and works in PyTorch too, so this rig could still be trained.


# %%
class KerrFilm(Element):
    """A thin film whose refractive index rises with the intensity."""

    kind: str = "kerr-film"
    path_per_intensity: float = 1e-10
    """The nonlinear index times the thickness, in m^3/W."""

    def trace(self, path, arrays):
        rad_per_intensity = 2 * np.pi / path.wavelength * self.path_per_intensity
        return path.nonlinear(lambda intensity: phasor(rad_per_intensity * intensity))


fields["elements"][names.index("iris") + 1] = KerrFilm()
film = photelm.Rig.from_dict(fields)
image = load_digits().images[0] / 16
faint, bright = (film.with_settings({"laser.power": watts}).trace(image)["camera"] for watts in (1e-6, 1e-2))
np.corrcoef(faint.intensity.ravel(), bright.intensity.ravel())[0, 1]  # 1 for any linear element

# %% [markdown]
# The page on [rigs](../rigs.md#your-own-elements) tells how the command finds your element.
#
# Next, go [from simulation to a bench](to_the_bench.py).
