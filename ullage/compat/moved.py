"""Where the modules and names of earlier releases are now."""


def package(old: str, new: str, modules: str) -> dict[str, str]:
    """For a package that moved with these modules in it."""
    return {old: new} | {f"{old}.{name}": f"{new}.{name}" for name in modules.split()}


def taken_by(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


MODULES = {
    **package("ullage.acp", "ullage.sources.acp", "fields observer sessions translator turn_usage"),
    **package("ullage.otlp", "ullage.sources.otlp", "agents attributes calls records traces"),
    **package("ullage.saved", "ullage.sources.saved_runs", "adk openai_agents"),
    "ullage.asking": "ullage.client.api_client",
    "ullage.board_text": "ullage.commands.board_text",
    "ullage.budget": "ullage.client.budget",
    "ullage.children": "ullage.commands.children",
    "ullage.courier": "ullage.client.background_sender",
    "ullage.doctor": "ullage.commands.doctor",
    "ullage.home": "ullage.client.home",
    "ullage.importer": "ullage.commands.importer",
    "ullage.link": "ullage.client.connection",
    "ullage.loose": "ullage.json_fields",
    "ullage.progress": "ullage.commands.progress",
    "ullage.reporter": "ullage.client.reporter",
    "ullage.shipment": "ullage.client.batch_sender",
    "ullage.spool": "ullage.client.spool",
    "ullage.tap": "ullage.commands.stdio_tap",
    "ullage.transcripts.bookmarks": "ullage.sources.bookmarks",
    "ullage.transcripts.claude_code": "ullage.sources.claude_code.transcript",
    "ullage.transcripts.codex": "ullage.sources.codex",
    "ullage.transcripts.dialect": "ullage.sources.records.parser",
    "ullage.transcripts.files": "ullage.sources.records.jsonl",
    "ullage.transcripts.places": "ullage.sources.agents",
    "ullage.transcripts.statusline": "ullage.commands.statusline",
    "ullage.transcripts.watcher": "ullage.commands.watcher",
    "ullage.ws_tap": "ullage.commands.websocket_tap",
}

NAMES = {
    "ullage.cli": {
        "doctor": "ullage.commands.doctor:doctor",
        "import_files": "ullage.commands.importer:import_files",
        "statusline": "ullage.commands.statusline:statusline",
        "tap": "ullage.commands.tap:tap",
        "watch": "ullage.commands.watch:watch",
    },
    "ullage.client.account_labels": taken_by(
        "ullage.client.labels_file",
        "FILE VARIABLE UnreadableLabels from_environment labelled tidied whole",
    ),
    "ullage.commands.guard": taken_by("ullage.commands.quick.guard", "PATIENCE_SECONDS"),
    "ullage.commands.hook": {
        **taken_by("ullage.commands.quick.hook", "is_excluded"),
        **taken_by(
            "ullage.commands.quick.streams", "INPUT_SECONDS MAX_INPUT_BYTES parsed read_input"
        ),
    },
    "ullage.commands.statusline": {
        **taken_by("ullage.client.quick_post", "PATIENCE_SECONDS report"),
        **taken_by("ullage.commands.quick.statusline", "MAX_INPUT_BYTES Status"),
    },
    "ullage.commands.watcher": taken_by("ullage.client.health", "RUNNING is_running"),
    "ullage.courier": {"Courier": "ullage.client.background_sender:BackgroundSender"},
    "ullage.importer": {"Harvest": "ullage.commands.importer:FoundFiles"},
    "ullage.link": {
        "Link": "ullage.client.connection:Connection",
        "LINK_ERRORS": "ullage.client.connection:CONNECTION_ERRORS",
    },
    "ullage.shipment": {"Shipment": "ullage.client.batch_sender:BatchSender"},
    "ullage.sources.claude_code": {
        **taken_by("ullage.sources.claude_code.store", "STORE"),
        **taken_by("ullage.sources.claude_code.transcript", "ClaudeCode"),
    },
    "ullage.sources.claude_code.usage": taken_by("ullage.sources.claude_code.fields", "dollars"),
    "ullage.sources.records.lines": taken_by("ullage.compat.transcripts", "skip_line"),
    "ullage.transcripts": {},
    "ullage.transcripts.dialect": {"Dialect": "ullage.sources.records.parser:TranscriptParser"},
    "ullage.transcripts.files": {
        "recognise": "ullage.sources.agents:start_reading",
        **taken_by("ullage.compat.transcripts", "Bookmark DIALECTS read_on still_holds"),
    },
    "ullage.transcripts.places": taken_by("ullage.compat.transcripts", "transcripts_in"),
}
