"""Keeps programs that were written against earlier releases working. New code never needs it."""
