"""Train the kernels of `convolution` on a folder of color images, and score them.

    python benchmarks/color.py FOLDER EPOCHS

These are the training and the readout of `photelm run FOLDER --rig convolution --train-optics --epochs EPOCHS`,
without the baselines and the page. A training that is stopped resumes.
"""

import sys
import time
from dataclasses import replace

from photelm import Rig
from photelm.data import load_dataset
from photelm.evaluation import Inputs, evaluate, pose_problems, sources
from photelm.training.optics import train_optics


def report(stage, done, total):
    if done % 200 == 0:
        print(f"{time.process_time():5.0f} CPU seconds: {stage}, {done} of {total}", flush=True)


dataset = load_dataset(sys.argv[1])
rig = Rig.load("convolution").suited_to(dataset.samples)
(problem,) = pose_problems(dataset)
inputs = Inputs.fit(problem, 0, rig.slm.most_cells, color=rig.slm.color)
trained = train_optics(rig, problem, inputs, epochs=int(sys.argv[2]), checkpoints=[], progress=report)
print(*trained.descent.curve, sep="\n", flush=True)
source = replace(sources.simulated(inputs, inputs.optics(trained.rig, 0)), unseen=trained.descent.held_out)
print(f"Test accuracy {evaluate(problem, source).score.describe()}, in {time.process_time():.0f} CPU seconds")
