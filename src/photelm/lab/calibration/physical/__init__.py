"""A physical twin: a rig whose few unknown fields are fitted to a few frames of a bench."""
