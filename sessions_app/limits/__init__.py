"""What is known of limits: the probes' cache, overrides and the offline catalog."""
