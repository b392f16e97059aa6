"""What can hold samples or targets: a table, an array file, a folder, or Python's memory."""
