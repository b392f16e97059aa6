"""Train a readout on what a real bench measured."""
