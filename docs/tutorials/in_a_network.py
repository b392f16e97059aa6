# %% [markdown]
# # Optics inside a PyTorch network
#
# `photelm.nn.OpticalLayer` makes any rig a `torch.nn.Module`. In this tutorial you put a small digital network in
# front of the optics and another behind it, and train all three with a loop of your own. It needs the extra `train`.
#
# ## Make the layer
#
# The layer takes patterns of values from 0 to 1, and gives the light on the camera's features. The preset
# `diffractive` has only twenty of those. Its parameter is the SLM's phase mask. Here the mask is made smaller than the
# preset's, and the detectors larger to match, so that training takes seconds.

# %%
import torch
from sklearn.datasets import load_digits
from torch import nn

import photelm
from photelm.nn import OpticalLayer

torch.manual_seed(0)
small = {"slm.active_area": [96, 96], "camera.pixel_pitch": "40 um", "camera.region_step": 30, "laser.power": "100 nW"}
layer = OpticalLayer("diffractive", cells=(8, 8), settings=small, tolerances=True)
layer

# %% [markdown]
# ## Put it between two networks
#
# The front network ends in a sigmoid, since an SLM shows nothing outside 0 to 1. The optics gathers ever more light on
# its detectors as it learns, so the network behind it starts by normalizing.

# %%
front = nn.Sequential(nn.Linear(64, 64), nn.BatchNorm1d(64), nn.Sigmoid(), nn.Unflatten(1, (8, 8)))
back = nn.Sequential(nn.BatchNorm1d(layer.n_features), nn.Linear(layer.n_features, 10))
network = nn.Sequential(front, layer, back)

# %% [markdown]
# ## Train
#
# This is the usual loop. While the network trains, every call of the layer has the camera's noise. With
# `tolerances=True` the bench is also misaligned a little each time, within the [rig's tolerances](../training.md).
# Without that, the network scores higher in simulation, but its mask will not survive a real bench.

# %%
digits = load_digits()
images, labels = torch.tensor(digits.data / 16, dtype=torch.float32), torch.tensor(digits.target)
train, test = torch.randperm(len(images)).split([1437, 360])

optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
for _ in range(300):
    rows = train[torch.randint(len(train), (64,))]
    loss = nn.functional.cross_entropy(network(images[rows]), labels[rows])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

# %% [markdown]
# After `eval()`, the layer gives the simulator's light without any noise. The accuracy is simulated, and the digital
# layers have their part in it. To see what the optics adds, train the same network with an `nn.Linear` in its place.

# %%
network.eval()
accuracy = (network(images[test]).argmax(1) == labels[test]).float().mean().item()
accuracy

# %% [markdown]
# ## Take the rig out again
#
# `to_rig` returns the rig with the mask that was learned. You can save it, trace it, or give it to any study. It was
# trained on what the front network makes of the images, so that is what you should show it.

# %%
rig = layer.to_rig()
patterns = front(images).detach().numpy()
photelm.run((patterns[train], digits.target[train]), rig, test=(patterns[test], digits.target[test]))

# %% [markdown]
# photelm cannot know which samples your loop has seen, so keep your own test set, as above. `state_dict` holds the mask
# together with all that was drawn at random for the rig, and `.to("cuda")` moves the layer like any other. For a quick
# layer that no longer learns, use `OpticalLayer(rig, cells, trainable=False)`.
#
# ## Measure in place of simulating
#
# With `bench=`, the layer shows each pattern on a bench and returns what the camera measures. The gradient still comes
# from the rig, so the loop above goes on working, as long as the rig is a good [twin](../twin.md) of the bench. Here
# the bench is a virtual one. For real devices, give the path of your [bench file](../bench.md).

# %%
with OpticalLayer(rig, cells=(8, 8), bench="virtual") as measured:
    answers = back(measured(front(images[test[:40]]))).argmax(1)
on_bench = (answers == labels[test[:40]]).float().mean().item()
on_bench
