"""Holds `ullage tap` to the choices that `ullage setup` and `ullage provider add` saved."""

import logging
from collections import deque

from ullage.client import upstreams
from ullage.client.choices import Choices, UnreadableChoices
from ullage.client.home import data_folder
from ullage.client.reporter import Reporter
from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.acp import Side, Translator

log = logging.getLogger("ullage")

MAX_HELD_EVENTS = 1000
_CREATING = ("session/new", "session/fork")
_REOPENING = ("session/load", "session/resume")


def chosen_translator(provider: str | None, titles: bool, paths: bool = False) -> Translator:
    try:
        choices = Choices.load(titles=titles, paths=paths)
    except UnreadableChoices as error:
        log.warning("%s; nothing is reported, since a project may be excluded", error)
        return _Silent()
    if choices.exclude:
        return _Excluding(choices, provider)
    return Translator(provider=provider, titles=choices.titles, paths=choices.paths)


def reporter_for(upstream: upstreams.Upstream | None) -> Reporter:
    if not (upstream or (data_folder() / upstreams.FILE).exists()):
        return Reporter()
    from ullage.probes.reporter import ProbingReporter  # The probes are slow to load.

    return ProbingReporter(upstream=upstream)


class _Silent(Translator):
    def feed(self, side: Side, message: object) -> list[Json]:
        return []


class _Excluding(Translator):
    """Reports a session only once its folder is known, and is not excluded."""

    def __init__(self, choices: Choices, provider: str | None) -> None:
        super().__init__(provider=provider, titles=choices.titles, paths=choices.paths)
        self._choices = choices
        self._may_report: dict[str, bool] = {}
        self._awaited: dict[str, bool] = {}
        """For each request that makes a session, whether that session may be reported."""
        self._held: deque[Json] = deque(maxlen=MAX_HELD_EVENTS)
        """An agent can speak of a session before the response that names it."""

    def feed(self, side: Side, message: object) -> list[Json]:
        for one in mappings(message if isinstance(message, list) else [message]):
            self._see_request(one) if side == "client" else self._see_response(one)
        return self._allowed(super().feed(side, message))

    def finish(self) -> list[Json]:
        return self._allowed(super().finish())

    def _see_request(self, request: Json) -> None:
        if request.get("method") not in (*_CREATING, *_REOPENING):
            return
        params = mapping(request.get("params"))
        session = text(params.get("sessionId")) or ""
        # A fork holds its origin's history, wherever it is opened.
        allowed = self._may_report.get(session, True)
        allowed = allowed and not self._choices.excludes(text(params.get("cwd")))
        if request["method"] in _CREATING:
            self._awaited[repr(request.get("id"))] = allowed
        elif session:
            self._may_report[session] = allowed

    def _see_response(self, response: Json) -> None:
        if "method" not in response and (key := repr(response.get("id"))) in self._awaited:
            allowed = self._awaited.pop(key)
            if session := text(mapping(response.get("result")).get("sessionId")):
                self._may_report[session] = allowed

    def _allowed(self, events: list[Json]) -> list[Json]:
        if not events:
            return []
        known = self._may_report
        for event in events:
            if event["type"] == "open" and event.get("parent") in known:
                known.setdefault(event["session"], known[event["parent"]])
        waiting = [*self._held, *events]
        self._held.clear()
        self._held.extend(event for event in waiting if event["session"] not in known)
        return [event for event in waiting if known.get(event["session"])]
