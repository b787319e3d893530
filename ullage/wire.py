"""Limits and spellings of the wire format, which senders and the server both keep."""

MAX_FRAME_BYTES = 2 * 1024 * 1024
MAX_EVENT_BYTES = MAX_FRAME_BYTES * 3 // 4
MAX_ACP_FRAME_BYTES = 16 * 1024 * 1024
MAX_EXPORT_BYTES = 20 * 1024 * 1024
MAX_EXPORT_RECORDS = 20_000
MAX_EXPORT_EMPTIES = 100_000
MAX_EXPORT_VALUES = 2_500_000
"""More than the named attributes that fit in `MAX_EXPORT_BYTES`."""
MAX_ACP_FRAME_VALUES = 1_000_000
MAX_FRAME_EVENTS = 1_000
MAX_UNACKED_FRAMES = 2_000
MAX_UNACKED_EVENTS = 20_000

MAX_TOKENS = 1_000_000_000
MAX_COST = 1_000_000_000
MAX_SAVED_REQUESTS = 5_000
MAX_COUNTER_MODELS = 50
MAX_ITEMS = 500
OF_A_REPLY = ("assistant", "reasoning", "tool_calls")
"""The categories of items that the model wrote."""
UNKNOWN_REQUEST = "?"
"""For `follows`, where the context goes on from something that the sender has not seen."""
MAX_CACHE_LIFE = 7 * 86_400
MAX_QUOTA_WINDOWS = 16
MAX_QUOTA_MINUTES = 366 * 1_440
MAX_QUOTA_PERCENT = 1_000
"""A limit on spending can be overshot."""
MAX_NAME_LENGTH = 255
MAX_TITLE_LENGTH = 500
MAX_METADATA_BYTES = 16 * 1024
MAX_METADATA_DEPTH = 16

LONG_CONTEXT = "[1m]"
"""After a model's name, it is how Claude Code asks for the long window."""
UUID_PATTERN = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
