"""Multimode fibers: their modes, mixing and launch, and the elements made of them."""
