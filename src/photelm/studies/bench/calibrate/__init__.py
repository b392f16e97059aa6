"""Measure what a bench really does: one file for each calibration, and their pages."""
