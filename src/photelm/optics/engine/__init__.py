"""How light is sampled and propagated: bases, Collins's integral, and the linear steps of a path."""
