"""The learning curve. A stored result holds one, so this file needs no PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """How a ridge readout did at one point of the training.

    Attributes:
        epoch: Passes over the training samples so far.
        training: The score on samples that the descent uses.
        validation: The score on those that it does not.
        loss: On the latter: the mean squared error, plus the error rate if there are classes.
    """

    epoch: float
    training: float
    validation: float
    loss: float
