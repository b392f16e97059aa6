"""Measured frames and features, with their labels."""
