"""A message through the link, protected by the 5G LDPC code."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.types import Array, Progress
from photelm.readout import soft
from photelm.studies.link.frames import Frames
from photelm.studies.link.methods import Level
from photelm.studies.link.readers import trained_readout
from photelm.studies.link.transmissions import Transmissions, bit_llrs

CODEWORD = 2016  # bits
PHOTONS = np.logspace(1, 7, 7)
LONGEST_MESSAGE = 100_000  # bytes
_SIDES = {"receiver": "receiver_pooled", "sorter": "sorter_trained", "best_baseline": "best_baseline"}
INTERLEAVING = (
    "Interleaving is ideal: each symbol of a codeword meets a test screen drawn at random, so an interleaver must span "
    "many coherence times of the air."
)


@dataclass(frozen=True)
class ErrorRates:
    """The share of the bits that arrive wrong.

    Attributes:
        hard: After decoding from decisions alone.
        soft: After decoding from log-likelihood ratios.
    """

    uncoded: float
    hard: float
    soft: float


class Code:
    """Sionna's 5G LDPC code, carrying one message.

    Args:
        rate: The message's share of the sent bits, from 0.2 to 0.9.
    """

    def __init__(self, message: bytes, rate: float = 0.5) -> None:
        if not 0.2 <= rate <= 0.9 or not 0 < len(message) <= LONGEST_MESSAGE:
            raise PhotelmError(f"give a code rate from 0.2 to 0.9, and a message of 1 to {LONGEST_MESSAGE:,} bytes.")
        try:
            import torch
            from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder
        except ImportError:
            raise missing_extra("decoding", "fec") from None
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

    def _decode(self, llrs: Array) -> Array:
        """The message's bits, from ln P(0) / P(1) for each bit of `codewords`."""
        import torch

        # Sionna takes the opposite sign.
        pieces = (torch.from_numpy(-llrs[n : n + 64].astype(np.float32)) for n in range(0, len(llrs), 64))
        decoded = np.concatenate([self._decoder(piece).numpy() for piece in pieces]).astype(int)
        return np.asarray((decoded ^ self._scrambler).ravel()[: len(self.bits)])

    def error_rates(self, llrs: Array, symbols: Array, rng: np.random.Generator) -> ErrorRates:
        """Send the message through a channel that is known by some of its frames.

        Args:
            llrs: (frames, bits) ln P(0) / P(1), as the receiver gave them.
            symbols: (frames,) the symbols that were sent.
        """
        width = llrs.shape[1]
        labels = soft.gray_labels(2**width)
        place_values = 2 ** np.arange(width)[::-1]
        bits = self.codewords.ravel()
        numbers = np.pad(bits, (0, -len(bits) % width)).reshape(-1, width) @ place_values
        sent = np.argsort(labels @ place_values)[numbers]
        frames = np.empty(len(sent), int)
        for symbol in range(len(labels)):
            frames[sent == symbol] = rng.choice(np.flatnonzero(symbols == symbol), np.sum(sent == symbol))

        def received(ratios: Array) -> Array:
            return np.asarray(ratios[frames].ravel()[: len(bits)].reshape(self.codewords.shape))

        hardened = soft.hardened(llrs, labels[symbols])
        return ErrorRates(
            uncoded=float(np.mean((received(llrs) < 0) != self.codewords)),
            hard=float(np.mean(self._decode(received(hardened)) != self.bits)),
            soft=float(np.mean(self._decode(received(llrs)) != self.bits)),
        )


@dataclass(frozen=True, eq=False)
class Decoding:
    """The bit error rates of the "receiver" and the "sorter".

    Attributes:
        by_strehl: At each Strehl ratio, with the receiver's one readout and the trained sorter, and also of the
            "best_baseline".
        photon_strehl: The Strehl ratio at which the light was varied.
        by_photons: At each number of photons per symbol, with both sides trained anew.
    """

    rate: float
    message_bits: int
    by_strehl: dict[float, dict[str, ErrorRates]]
    photon_strehl: float
    by_photons: dict[float, dict[str, ErrorRates]]


def message_bytes(message: str | Path | bytes | None) -> bytes:
    """What is to be sent.

    Args:
        message: A file, the bytes themselves, or None for the first 64 images of the digits data set.
    """
    if message is None:
        from photelm.data.named import digits

        return bytes(digits().samples[:64].astype(np.uint8).tobytes())
    if isinstance(message, bytes):
        return message
    with Path(message).expanduser().open("rb") as file:
        return file.read(LONGEST_MESSAGE + 1)


def decode_link(sent: Transmissions, frames: Frames, levels: list[Level], code: Code, progress: Progress) -> Decoding:
    """Send the message at each strength, and then with each of `PHOTONS` at the Strehl ratio nearest 0.5."""
    rng = np.random.default_rng(sent.seed)
    total = len(sent.r0s) + len(PHOTONS)
    by_strehl: dict[float, dict[str, ErrorRates]] = {}
    for level, strehl in enumerate(sent.strehls):
        progress("Decoding", level, total)
        by_strehl[strehl] = {
            side: code.error_rates(*bit_llrs(levels[level].probabilities[method], levels[level].carriers[method]), rng)
            for side, method in _SIDES.items()
        }

    level = int(np.abs(np.array(sent.strehls) - 0.5).argmin())
    alone = replace(sent, r0s=(sent.r0s[level],))
    light = frames.receivers.light_at(sent, level)
    by_photons: dict[float, dict[str, ErrorRates]] = {}
    for done, photons in enumerate(PHOTONS.tolist(), len(by_strehl)):
        progress("Decoding", done, total)
        counts = frames.receivers.counts(light, np.arange(len(alone.is_test)), photons)
        by_photons[photons] = {}
        for side, features in (("receiver", counts["receiver"]), ("sorter", counts["ports"])):
            readout = trained_readout(alone.problem(), features, "sqrt")
            probabilities = readout.probabilities(readout.scores(features[alone.is_test]))
            by_photons[photons][side] = code.error_rates(
                *bit_llrs(probabilities, levels[level].carriers[_SIDES[side]]), rng
            )
    progress("Decoding", total, total)
    return Decoding(code.rate, len(code.bits), by_strehl, sent.strehls[level], by_photons)
