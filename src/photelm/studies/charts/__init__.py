"""Figures that several studies show."""
