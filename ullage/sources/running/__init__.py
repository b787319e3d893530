"""Which terminal sessions are running on this machine, and what each is doing."""
