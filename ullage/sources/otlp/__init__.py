"""OpenTelemetry traces and logs, read as events. No I/O."""
