"""A grid of rigs."""
