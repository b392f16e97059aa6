"""What the optics buys, and at what cost: python benchmarks/referee.py CASE [SEED ...]

rivals: digital networks on MNIST, beside the preset free-space.
readout: the default readout on measured features, beside scikit-learn's tuned logistic regression.
Any other case trains diffractive-plate, as `run --train-optics` does but without its baselines and curves:
mnist, fashion-mnist, or either with @PHOTONS, as in mnist@100.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import photelm
from photelm.common.types import no_progress
from photelm.data import load_dataset
from photelm.evaluation import Inputs, evaluate, pose_problems, sources
from photelm.studies.arguments import in_light


def rivals(seed):
    result = photelm.run("mnist", seed=seed, rivals=True)
    print(result, *(f"{name}: {own}" for name, own in result.networks.items()), sep="\n")
    result.save()


def readout(seed):
    folder = Path(os.environ["PHOTELM_DATA"], "measured/optical-encoder-features")
    train, test = (np.load(folder / f"{part}_Data_Quickdraw_Nonlinear_fc1act1.npz") for part in ("Train", "Test"))
    for place in ("before", "after"):
        for count in (36, 12, 4):
            known = train[f"train_data_{place}_intensifier"][:, :count], train["train_labels"].ravel()
            new = test[f"test_data_{place}_intensifier"][:, :count], test["test_labels"].ravel()
            options = {"test": new, "shuffled": True, "seed": seed, "progress": no_progress}
            auto, ridge = (photelm.fit(known, readout=kind, **options).score.value for kind in ("auto", "ridge"))
            peer = make_pipeline(StandardScaler(), LogisticRegressionCV(max_iter=1000)).fit(*known).score(*new)
            print(f"{count} features {place} the intensifier: auto {auto:.1%}, ridge {ridge:.1%}, peer {peer:.1%}")


def trained(case, seed):
    from photelm.training.optics import train_optics

    name, _, photons = case.partition("@")
    rig = in_light(photelm.Rig.load("diffractive-plate"), float(photons) if photons else None, None)
    (problem,) = pose_problems(load_dataset(name), seed)
    inputs = Inputs.fit(problem, seed)
    found = train_optics(rig, problem, inputs, seed)
    source = sources.simulated(inputs, inputs.optics(found.rig, seed))
    score = evaluate(problem, replace(source, readout="auto", unseen=found.descent.held_out)).score
    print(f"{case}, seed {seed}: {score.describe()} after {found.epochs} epochs")


if __name__ == "__main__":
    case = sys.argv[1]
    for seed in map(int, sys.argv[2:] or [0]):
        start = time.process_time()
        {"rivals": rivals, "readout": readout}.get(case, lambda seed: trained(case, seed))(seed)
        print(f"{time.process_time() - start:.0f} s of processor time", flush=True)
