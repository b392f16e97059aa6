"""The two papers' experiments, simulated beside their claims."""
