"""Beams that cross turbulent air."""
