"""The endpoints at which events arrive. Each only authenticates, parses and submits."""
