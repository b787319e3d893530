#!/usr/bin/env python
"""Runs Django's commands, and Ullage's own."""

import sys

from dashboard.cli import COMMANDS, main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    main(arguments if arguments and arguments[0] in COMMANDS else ["manage", *arguments])
