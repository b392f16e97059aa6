"""Why a set of features works."""
