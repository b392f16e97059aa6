"""The paragraph of methods for `link`."""

from photelm.optics.drawing import rounded
from photelm.studies.link.result import LinkResult
from photelm.studies.link.transmissions import TRACKER_PASSES
from photelm.studies.results.paper import SIMULATION, rig_sentences


def link_methods(result: LinkResult) -> list[str]:
    """Its sentences."""
    sent, channel = result.sent, result.sent.channel
    path = (
        f"{rounded(channel.distance)} of air, as {channel.layers} phase screens"
        if channel.distance
        else "one thin phase screen"
    )
    spectrum = (
        f"von Karman's, with an outer scale of {rounded(channel.outer_scale)}"
        if channel.outer_scale
        else "Kolmogorov's"
    )
    size = (
        f"within {rounded(result.transmitter)}" if result.transmitter else f"with a waist of {rounded(channel.waist)}"
    )
    aperture = (
        f"an aperture of {rounded(channel.aperture)}" if channel.aperture else "a window that held the whole beam"
    )
    sentences = [
        f"We sent {sent.n_symbols} symbols ({sent.alphabet.title}, {size}) of {result.light.photons_per_symbol:.3g} "
        f"photons each through {path} [@stein2002], into {aperture}.",
        f"The spectrum was {spectrum}, at the strengths {', '.join(sent.names)}.",
        f"The rms pointing error was {1e6 * channel.jitter:g} µrad per axis.",
        f"Each strength had {sent.screens:,} independent screens, of which {sent.n_tested:,} served only for "
        f"testing (seed {sent.seed}).",
        "An ideal tip-tilt mirror, wherever used, followed a Gaussian beacon that took an assumed "
        f"{1 - TRACKER_PASSES:.0%} of the light.",
        rig_sentences(result.model.feature_map.rig),
        SIMULATION,
    ]
    if result.training:
        trained = "The receiver and the alphabet were" if result.rivals else "The receiver was"
        sentences.append(
            f"{trained} trained with Adam [@kingma2015] over all strengths, on screens turned by random angles."
        )
    rivals = "each with a simple alphabet tuned on training screens" if result.rivals else "with the same alphabet"
    sentences.append(
        f"The baselines were ideal mode sorters, as in [@rawlings2025], and cameras behind lenses, {rivals}."
    )
    sentences.append(f"The receiver's readout was of the kind {result.model.readout.kind}.")
    return [
        *sentences,
        f"It got {result.accuracy('receiver'):.2%} of the test frames right, and the best baseline "
        f"{result.accuracy('best_baseline'):.2%}.",
    ]
