# %% [markdown]
# # Your own data
#
# In this tutorial you train a rig on a table, save the result, and predict new rows with it. The table that stands in
# for yours holds chemical analyses of 178 wines from three cultivars (Aeberhard and Forina, UCI Machine Learning
# Repository), and comes with scikit-learn.
#
# ## Start with a table
#
# Each row is one *sample*, and the column that you want to predict is the *target*. Like many lab tables, this one
# also numbers its rows. Ten rows are put aside, to be predicted at the end.

# %%
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

import photelm

wines = load_wine(as_frame=True).frame
wines["cultivar"] = wines.pop("target").map({0: "first", 1: "second", 2: "third"})
wines.insert(0, "sample_id", range(1, len(wines) + 1))

new = wines.sample(10, random_state=0)
known = wines.drop(new.index)
known.to_csv("wines.csv", index=False)
known.iloc[:3, [0, 1, 2, -1]]

# %% [markdown]
# ## Train and test
#
# Give `run` the file, or the data frame itself, and name the target. A test on a fifth of so few rows would depend on
# luck, so `folds=5` asks for *cross-validation*: each fifth is tested in turn by a readout trained on the other four.

# %%
result = photelm.run("wines.csv", target="cultivar", folds=5, n_features=256)
result

# %% [markdown]
# The notes say what photelm decided for you. It left out `sample_id`, since the wines are numbered cultivar by
# cultivar, and so that column would give the answer away. Look at the baselines too: on a table as easy as this one, a
# readout without any optics does about as well.
#
# ## Predict new rows
#
# The result's *model* remembers how each column was scaled, the rig with its random mask, and the readout.

# %%
result.model

# %% [markdown]
# `save` writes a folder with the model and a report that opens in any browser. `predict` takes that folder or the
# result, finds the columns by their names, and gives a probability for each class.

# %%
result.save("wine-result", overwrite=True)
predictions = photelm.predict("wine-result", new.drop(columns="cultivar"))
predictions.round(2)

# %% [markdown]
# ## Use scikit-learn instead
#
# A rig also works as a scikit-learn estimator. An estimator uses every column that you give it, so here you must drop
# the row numbers yourself.

# %%
machine = photelm.PhotonicClassifier(rig="free-space", n_features=256)
inputs = known.drop(columns=["sample_id", "cultivar"])
cross_val_score(machine, inputs, known["cultivar"], cv=3)

# %% [markdown]
# In a terminal, you would train with `photelm run wines.csv --target cultivar --folds 5 --out wine-result`.
#
# The page on [data](../data.md) lists what else `run` reads, such as folders of images or sounds. Next, build
# [your own element](own_element.py).
