"""Raising alerts, once for each crossing, and delivering them."""
