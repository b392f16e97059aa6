"""A readout while its rig drifts."""
