"""Checking, calibrating and recording on a bench."""
