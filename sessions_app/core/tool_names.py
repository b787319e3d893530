"""Tools' names as people read them."""

_MCP = "mcp__"


def is_mcp(tool: str) -> bool:
    return tool.startswith(_MCP)


def group_of(tool: str) -> str:
    """An MCP tool, `mcp__server__tool`, goes under `mcp__server`."""
    return _MCP + tool.removeprefix(_MCP).split("__")[0] if is_mcp(tool) else tool or "unknown"


def shown(tool: str) -> str:
    if not is_mcp(tool):
        return tool or "unknown"
    return f"{tool.removeprefix(_MCP).replace('__', ': ', 1)} (MCP)"
