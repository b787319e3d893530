"""The rules of a plan's quotas. Times are in epoch seconds, and figures in percent."""
