"""The parts that every rig has: laser, SLM, phase mask and camera."""
