"""The search for a rig."""
