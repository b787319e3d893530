"""Agent SDKs plugged into Ullage. Each module needs its SDK: see the extras."""
