"""Studies on a bench. Each has a folder, and what they share lies beside those."""
