"""`make bench`: the product and its baselines side by side, on loopback."""
