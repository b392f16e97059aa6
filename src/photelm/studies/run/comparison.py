"""Score optical features beside their baselines, on one split or on several folds. `run` and `fit` share this."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress
from photelm.encoding import Encoding
from photelm.evaluation import Evaluation, FeatureSource, Inputs, Problem, evaluate
from photelm.evaluation.paired import paired_tests
from photelm.evaluation.scoring import check_readout, pooled
from photelm.evaluation.sources import BASELINE_TITLES, ReadoutKind, place_in_time
from photelm.model import FeatureMap, Model
from photelm.model.excerpt import Excerpt, excerpt_rows
from photelm.model.frame_map import FrameMap
from photelm.model.ledger import Ledger
from photelm.studies.run.networks import Network, budgets_beside
from photelm.studies.run.reconstruction import Reconstruction
from photelm.studies.run.result import RunResult


@dataclass(frozen=True, eq=False)
class Contenders:
    """The sources of features for one problem.

    Attributes:
        optical: Takes a seed, and gives the optics or the binning with the features that come from it.
        baselines: The sources that need no optics, by name.
        shown: Takes row numbers, and gives their encoded inputs and their measured features. Either may be None.
        inputs: What the SLM shows, if that is known.
        shown_by: The encoding that first made those values, if `inputs` has another.
    """

    optical: Callable[[int], tuple[FeatureMap | FrameMap, FeatureSource]]
    baselines: dict[str, FeatureSource]
    shown: Callable[[Array], tuple[Array | None, Array | None]]
    inputs: Inputs | None = None
    shown_by: Encoding | None = None


def _baselines(problem: Problem, contenders: Contenders) -> dict[str, FeatureSource]:
    """Whoever recovers an image from speckle does not have the inputs, so there the mean image takes their place."""
    if problem.split.places is not None:
        return contenders.baselines | {"order": place_in_time(problem.split.places)}
    if problem.images is None:
        return contenders.baselines
    others = {name: own for name, own in contenders.baselines.items() if name not in ("constant", "linear", "cos_sin")}
    return {"mean_image": contenders.baselines["constant"], **others}


def compare(
    problems: Sequence[Problem],
    contenders_for: Callable[[Problem], Contenders],
    seeds: Iterable[int],
    keep_samples: bool,
    progress: Progress,
    readout: ReadoutKind = "auto",
    rivals: bool = False,
) -> RunResult:
    """Evaluate every source on every problem. After several folds, the model is trained again on all samples.

    Args:
        seeds: The optics is built from each. The first gives the model.
        readout: The kind that the optics and the baselines get alike.
        rivals: Whether digital networks are trained too.
    """
    started, seeds = time.perf_counter(), list(seeds)
    first, has_folds = problems[0], len(problems) > 1
    by_seed: dict[int, list[Evaluation]] = {seed: [] for seed in seeds}
    by_baseline: dict[str, list[Evaluation]] = defaultdict(list)
    by_network: dict[str, list[Array]] = defaultdict(list)
    networks: dict[str, Network] = {}
    budgets: dict[str, int] = {}
    check_readout(first, readout)
    if rivals:
        from photelm.training.rivals import Rivals
    for number, problem in enumerate(problems, start=1):
        contenders = contenders_for(problem)
        if rivals and (contenders.inputs is None or problem.images is not None):
            raise PhotelmError("--rivals needs the inputs that the SLM showed (see --inputs), and classes or numbers.")
        fold = f", fold {number}" if has_folds else ""
        for seed in reversed(seeds):
            stage = f"Optical readout, seed {seed}{fold}"
            progress(stage, 0, 1)
            front, source = contenders.optical(seed)
            by_seed[seed].append(evaluate(problem, replace(source, readout=readout), progress, stage))
        for name, source in _baselines(problem, contenders).items():
            source = source if name == "order" else replace(source, readout=readout)
            by_baseline[name].append(evaluate(problem, source, progress, BASELINE_TITLES[name] + fold))
        if rivals and (inputs := contenders.inputs):
            budgets = budgets or budgets_beside(
                Ledger.of(Model(front, by_seed[seeds[0]][0].readout)).operations_to_read
            )
            trainer = Rivals(problem, inputs, contenders.shown_by or inputs.encoding, seeds[0], progress)
            for name, budget in budgets.items():
                shape, answers = trainer.best_within(budget)
                networks.setdefault(name, Network(shape.operations, str(shape)))
                by_network[name].append(answers)
    final = by_seed[seeds[0]][0]
    if has_folds:
        everything = first.on_rows(np.arange(len(first.dataset.targets)))
        contenders = contenders_for(everything)
        front, source = contenders.optical(seeds[0])
        final = evaluate(everything, replace(source, readout=readout), progress, "Optical readout, all samples")

    dataset, facts = first.dataset, first.facts(keep_samples)
    if isinstance(front, FeatureMap) and contenders.inputs:
        facts = replace(facts, notes=(*facts.notes, *front.notes(contenders.inputs.values(first.split.train[:4]))))
    rows, predicted, score = pooled(by_seed[seeds[0]])
    others = {name: pooled(own)[1:] for name, own in by_baseline.items()}
    order = np.argsort(np.concatenate([problem.split.test for problem in problems]))
    for name, parts in by_network.items():
        answers = np.concatenate(parts)[order]
        others[name] = answers, first.score(answers, rows)
    predictions = {name: own for name, (own, _) in others.items() if first.images is None}
    pairs = paired_tests(first, rows, {"optical": predicted} | predictions, score.metric) if predictions else []
    kept, is_test = excerpt_rows(first.split.train, first.split.test)
    may_show = keep_samples or dataset.public
    model, truth = Model(front, final.readout, images=final.problem.images), first.targets_of(rows)
    reconstruction = None
    if model.images is not None:  # here the targets are samples, so at most a few are kept
        seen = (lambda places: contenders.shown(rows[places])) if may_show else None
        reconstruction = Reconstruction.of(model, truth, predicted, seen)
        truth = predicted = np.zeros((len(rows), 0))
        may_show = False
    return RunResult(
        model=model,
        reconstruction=reconstruction,
        data=facts,
        seed=seeds[0],
        n_train=len(final.problem.split.train),
        test_rows=rows,
        truth=truth,
        predicted=predicted,
        score=score,
        baselines={name: own for name, (_, own) in others.items()},
        predictions=predictions,
        pairs=pairs,
        networks=networks,
        repeats={seed: pooled(own)[2] for seed, own in by_seed.items()},
        folds=[own.score for own in by_seed[seeds[0]]] if has_folds else [],
        excerpt=Excerpt(dataset.targets[kept], is_test, *contenders.shown(kept)) if may_show else None,
        excerpt_rows=(kept, is_test),
        seconds=time.perf_counter() - started,
    )
