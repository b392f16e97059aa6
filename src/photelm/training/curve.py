"""The learning curve. A stored result holds one, so this file needs no PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """How the readout did at one point of the training.

    Attributes:
        epoch: Passes over the training samples so far.
        training: The score on samples that the descent uses.
        validation: The score on those that it does not.
        loss: On the latter: the log loss, or a ridge's mean squared error plus, for classes, its error rate.
    """

    epoch: float
    training: float
    validation: float
    loss: float
