"""What the readers of agents' own records share."""
