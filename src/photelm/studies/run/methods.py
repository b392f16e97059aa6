"""The paragraph of methods for `run`, `fit` and `design`."""

from statistics import fmean, stdev

from photelm.evaluation.metrics import show
from photelm.model import FeatureMap
from photelm.model.ledger import ASSUMED
from photelm.optics.drawing import rounded
from photelm.studies.results.paper import READOUTS, SIMULATION, as_text, data_sentences, rig_sentences
from photelm.studies.run.result import RunResult

_SCALINGS = {
    "sqrt": "the square roots of the features",
    "none": "the features",
    "feature": "the standardized features",
    "sample": "the features, centered and of unit length in each sample",
}


def run_methods(result: RunResult) -> list[str]:
    """Its sentences."""
    front, readout, score, rig = result.model.front, result.model.readout, result.score, result.described_rig
    sizes = f"Of its samples, {result.n_train:,} served for training and {len(result.test_rows):,} for testing"
    if result.folds:
        sizes = f"Each of its {len(result.test_rows):,} samples was tested in one of {len(result.folds)} folds"
    sentences = [
        "We trained a photonic extreme learning machine [@huang2006].",
        data_sentences(result.data),
        f"{sizes}.",
    ]
    if isinstance(front, FeatureMap):
        sentences += ["Each sample was encoded on {} by {} cells.".format(*front.encoding.cells)]
        sentences += [rig_sentences(front.rig, front.exposure), SIMULATION]
    elif rig is not None:
        origin = "simulated, on a virtual bench" if front.simulated else "measured, on a bench that is described thus"
        sentences += [f"The features were {origin}.", rig_sentences(rig, front.exposure)]
    else:
        sentences += [f"The {len(front.positions):,} features were measured."]
    if (training := result.training) and rig:
        within = rig.tolerances
        sentences.append(
            f"The optics was trained with Adam [@kingma2015] for {training.curve[-1].epoch:.3g} epochs, under "
            "noise and "
            f"assumed errors of up to {rounded(within.shift)} in place, {rounded(within.defocus)} in focus, "
            f"{100 * within.phase_scale:g}% in phase and {100 * within.scale:g}% in scale. Validation samples "
            "chose the best state."
        )
    is_validated = readout.validation is not None and len(readout.validation.penalties) > 1
    chosen = "chosen on held-out training samples" if is_validated else "fixed in advance"
    sentences.append(
        f"The readout was {READOUTS[readout.kind]} on {_SCALINGS[readout.scaling]}, with a penalty of "
        f"{readout.penalty:.3g} that was "
        f"{chosen}{', and with weights for uneven classes' * (readout.class_weights is not None)}."
    )
    interval = "Wilson's [@wilson1927]" if result.task == "classification" else "from a bootstrap"
    interval += ", for Kish's effective number of samples" * (score.metric == "balanced_accuracy")
    metric = score.metric.replace("_", " ") if result.task == "classification" else score.metric.upper()
    sentences.append(
        f"With seed {result.seed}, the test {metric} was {score.describe()}; the 95% interval is {interval}."
    )
    if len(values := [own.value for own in result.repeats.values()]) > 1:
        mean, deviation = show(score.metric, fmean(values)), show(score.metric, stdev(values))
        sentences.append(f"Over {len(values)} seeds its mean was {mean}, with a standard deviation of {deviation}.")
    baselines = "; ".join(
        f"{as_text(result.title_of(name)).lower()}, {own.describe()}" for name, own in result.baselines.items()
    )
    sentences.append(f"On the same split, the baselines scored: {baselines}.")
    if result.networks:
        sentences.append(
            "The networks were trained with AdamW [@loshchilov2019], and tuned on held-out training samples."
        )
        shapes = (f"{own.operations:,}, {as_text(own.shape)}" for own in result.networks.values())
        sentences += [f"By their multiply-adds, they were: {'; '.join(shapes)}.", result.verdict]
    return [*sentences, *_cost_sentences(result)]


def _cost_sentences(result: RunResult) -> list[str]:
    cost = result.cost
    counted = [f"{float(f'{cost.detected_photons:.3g}'):,.10g} detected photons"] if cost.detected_photons else []
    counted += [f"{cost.conversions:,} conversions"]
    counted += [] if cost.operations_to_show is None else [f"{cost.operations_to_show:,} digital operations to show it"]
    sentences = [
        f"One sample took {', '.join(counted)} and {cost.operations_to_read:,} digital operations to read the answer."
    ]
    if cost.seconds and cost.joules:
        assumed = ", ".join(ASSUMED[name][1].format(value) for name, value in cost.assumed.items())
        sentences.append(
            f"We estimate {rounded(cost.seconds, 's')} and {rounded(cost.joules, 'J')} for it, assuming {assumed}."
        )
    return sentences
