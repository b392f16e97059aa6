"""Moving a model onto a bench as it is today."""
