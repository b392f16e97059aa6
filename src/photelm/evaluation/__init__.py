"""Splits, and the checks that keep a score from flattering."""
