"""Finding limits: probes, their cache, and the offline catalog."""
