"""Show samples on a bench, and keep what the camera sees."""
