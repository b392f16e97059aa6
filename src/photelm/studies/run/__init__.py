"""Training and testing a readout, on simulated or on measured features."""
