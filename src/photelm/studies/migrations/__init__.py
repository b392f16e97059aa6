"""What release 0.1 left unsaid in its folders, worked out. Stored trees are updated by `common/migrations.py`."""
