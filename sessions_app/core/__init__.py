"""The rules, as pure functions: no Django, no I/O and no clock."""
