"""Measuring what a bench's SLM and optics really do."""
