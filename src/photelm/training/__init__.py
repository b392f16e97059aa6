"""Training more than a readout."""
