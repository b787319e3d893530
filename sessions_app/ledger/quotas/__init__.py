"""Reading a plan's quotas: their gauges, who used them, and whom they stopped."""
