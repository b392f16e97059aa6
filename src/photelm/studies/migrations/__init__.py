"""The result folders of release 0.1. Single stored files are brought up to date by `common/migrations.py`."""
