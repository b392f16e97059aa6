"""Measure a bench before a long recording."""
