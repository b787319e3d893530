"""Requests with items, and what the server makes of them."""

from datetime import UTC, datetime, timedelta

from sessions_app.ledger.analysis import Analysis
from sessions_app.ledger.composition import Timeline
from tests.support.ledger import request

START = datetime(2026, 1, 1, tzinfo=UTC)
SONNET = {"provider": "anthropic", "model": "claude-sonnet-4-6"}
"""Dollars a million: 3 to send, 0.30 to read, 3.75 to write, and 6 to write for an hour."""


def sized(category, tokens, **names):
    return {"category": category, "size": 4 * tokens, **names}


def call(key, tokens, second, *items, start=START, **fields):
    at = (start + timedelta(seconds=second)).isoformat()
    return request(key, tokens, **{"at": at, "items": list(items), "output": 0, **SONNET, **fields})


def cached(key, second, read, written, *items, **fields):
    cache = {"cache_read": read, "cache_write": written, "cache_life": 300}
    return call(key, read + written, second, *items, **cache | fields)


def input_of(ledger, key, session="s"):
    window = Timeline(ledger.session(session)).at_request(key)
    return {name: tokens for name, tokens in window.categories.items() if tokens}


def misses_of(ledger, session="s"):
    """With each cost in dollars."""
    misses = Analysis(ledger.session(session)).misses
    return [(m.request, m.tokens, m.cause, m.cost and m.cost / 1e12) for m in misses]
