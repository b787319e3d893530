"""The commands that an agent runs at each step and waits for.

Nearly all of their time goes in importing, so they do without click, `dataclasses` and the like.
"""
