"""A message through the link, protected by the 5G LDPC code."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, no_progress
from photelm.readout import soft
from photelm.studies.link.frames import sorter_ports
from photelm.studies.link.study import Link, train_on

CODEWORD = 2016  # bits; whole symbols for alphabets of 2 to 16 modes
PHOTONS = np.logspace(1, 7, 7)
LONGEST_MESSAGE = 100_000  # bytes
INTERLEAVING = (
    "Interleaving is ideal: each symbol of a codeword meets a test screen drawn at random, so an interleaver must span "
    "many coherence times of the air."
)


class Code:
    """Sionna's 5G LDPC code at `rate`, carrying `message`."""

    def __init__(self, message: bytes, rate: float = 0.5) -> None:
        if not 0.2 <= rate <= 0.9 or not 0 < len(message) <= LONGEST_MESSAGE:
            raise PhotelmError(f"give a code rate from 0.2 to 0.9, and a message of 1 to {LONGEST_MESSAGE:,} bytes.")
        try:
            import torch
            from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder
        except ImportError:
            raise PhotelmError("decoding needs Sionna. Install photelm with its extra: pip install '.[fec]'.") from None
        self.rate, self.bits = rate, np.unpackbits(np.frombuffer(message, np.uint8))
        width = math.ceil(CODEWORD * rate)
        blocks = np.pad(self.bits, (0, -len(self.bits) % width)).reshape(-1, width)
        # Scrambling makes the symbols equally likely, whatever the message.
        self._scrambler = np.random.default_rng(0).integers(2, size=blocks.shape)
        encoder = LDPC5GEncoder(width, CODEWORD, device="cpu")
        self._decoder = LDPC5GDecoder(encoder, num_iter=50, device="cpu")
        self.codewords: Array = (
            encoder(torch.from_numpy((blocks ^ self._scrambler).astype(np.float32))).numpy().astype(int)
        )

    def decode(self, llrs: Array) -> Array:
        """The message's bits, from ln P(0) / P(1) for each bit of `codewords`."""
        import torch

        # Sionna takes the opposite sign.
        pieces = (torch.from_numpy(-llrs[n : n + 64].astype(np.float32)) for n in range(0, len(llrs), 64))
        decoded = np.concatenate([self._decoder(piece).numpy() for piece in pieces]).astype(int)
        return np.asarray((decoded ^ self._scrambler).ravel()[: len(self.bits)])

    def error_rates(self, llrs: Array, symbols: Array, rng: np.random.Generator) -> dict[str, float]:
        """Send the message through a channel known by its frames' `llrs` (frames, bits) and sent `symbols`."""
        labels = soft.gray_labels(2 ** llrs.shape[1])
        place = 2 ** np.arange(llrs.shape[1])[::-1]
        flat = self.codewords.ravel()
        sent = np.argsort(labels @ place)[np.pad(flat, (0, -len(flat) % len(place))).reshape(-1, len(place)) @ place]
        frames = np.empty(len(sent), int)
        for symbol in range(len(labels)):
            frames[sent == symbol] = rng.choice(np.flatnonzero(symbols == symbol), np.sum(sent == symbol))
        received = {
            name: own[frames].ravel()[: len(flat)].reshape(self.codewords.shape)
            for name, own in (("hard", soft.hardened(llrs, labels[symbols])), ("soft", llrs))
        }
        rates = {name: float(np.mean(self.decode(own) != self.bits)) for name, own in received.items()}
        return {"uncoded": float(np.mean((received["soft"] < 0) != self.codewords))} | rates


@dataclass(frozen=True, eq=False)
class Decoding:
    """Bit error rates of "receiver" and "sorter", each "uncoded" and after "hard" and "soft" decoding."""

    rate: float
    message_bits: int
    by_strehl: dict[float, dict[str, dict[str, float]]]
    photon_strehl: float
    by_photons: dict[float, dict[str, dict[str, float]]]

    def summary(self) -> dict[str, Any]:
        return vars(self) | {"interleaving": INTERLEAVING}


def sample_message() -> bytes:
    """The first 64 images of the digits data set."""
    from photelm.data.named import digits

    return bytes(digits().samples[:64].astype(np.uint8).tobytes())


def decode_link(found: Link, code: Code, progress: Progress = no_progress) -> Decoding:
    rng, (levels, _, modes) = np.random.default_rng(found.weather.seed), found.tested
    total = len(found.strehls) + len(PHOTONS)

    def errors(level: int, **chances: Array) -> dict[str, dict[str, float]]:
        return {
            name: code.error_rates(*found.bit_llrs(own, modes[levels == level]), rng) for name, own in chances.items()
        }

    by_strehl = {}
    for level, strehl in enumerate(found.strehls):
        progress("Decoding", level, total)
        receiver, sorter = (found.chances[name][levels == level] for name in ("receiver_pooled", "sorter_trained"))
        by_strehl[strehl] = errors(level, receiver=receiver, sorter=sorter)

    level = int(np.abs(np.array(found.strehls) - 0.5).argmin())
    weather, optics = replace(found.weather, r0s=found.weather.r0s[level : level + 1]), found.frames.optics
    blocks = [
        (
            optics.simulator.optics(optics.encoding.patterns(optics.encoding.values(fields))),
            sorter_ports(found.weather, fields),
        )
        for _, fields in found.weather.fields(level)
    ]
    light, ports = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    by_photons: dict[float, dict[str, dict[str, float]]] = {}
    camera = optics.rig.camera
    for photons in PHOTONS.tolist():
        progress("Decoding", len(by_strehl) + len(by_photons), total)
        # The camera's gain follows the light, up to one count per electron.
        share = photons / found.frames.photons_per_symbol
        dimmer = optics.rig.with_settings({"camera.full_well": max(camera.max_count, share * camera.full_well)})
        assert optics.exposure is not None
        simulator = replace(optics, rig=dimmer, exposure=share * optics.exposure).simulator
        counted = rng.poisson(ports * photons * camera.quantum_efficiency) + rng.normal(
            0, camera.read_noise, ports.shape
        )
        features = {"receiver": simulator.features_from(light, np.arange(len(light))), "sorter": counted}
        trained = {name: train_on(weather, own, 0) for name, own in features.items()}
        by_photons[photons] = errors(level, **{name: r.probabilities(scores) for name, (r, scores) in trained.items()})
    return Decoding(code.rate, len(code.bits), by_strehl, found.strehls[level], by_photons)
