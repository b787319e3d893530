"""The demo's cast and what each does. Every scene repeats, so a late visitor misses nothing."""

import asyncio
import logging
import random
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from sessions_app.db.thread import DatabaseThread
from sessions_app.demo import history, plans, pretend_provider
from sessions_app.demo.conversation import Conversation
from sessions_app.models import LimitEntry, Provider, Token, Watcher
from ullage import Reporter

SCENE_SECONDS = 35
GUESS = 128_000
"""What agents assume for a model that they do not know."""
ASKED = (("permission", "Bash"), ("permission", "Edit"), ("question",))


@dataclass
class Actor:
    project: str
    source: str
    agent: str
    provider: str
    model: str
    size: int | None
    used: int
    growth: int
    compacts_at: int
    asks_permission: float = 0.0
    parent: str | None = None
    title: str | None = None
    branch: str | None = None
    session: str = ""
    reporter: Reporter = field(init=False)
    luck: random.Random = field(init=False)
    talk: Conversation = field(init=False)

    def enter(self, reporter: Reporter) -> None:
        self.reporter, self.luck = reporter, random.Random(self.session or self.project)
        self.session = self.session or self.project
        baseline = min(self.used // 2, self.compacts_at // 6)
        self.talk = Conversation(self.luck, baseline, writes_cache=self.provider == "anthropic")
        names = {"agent": self.agent, "provider": self.provider, "model": self.model}
        names["account"] = history.NO_PLAN
        began = datetime.now(UTC) - history.LEAD_UP
        self.reporter.send({"type": "open", "session": self.session, "at": began, **names})
        for event in history.lead_up(self.session, self.talk, self.used, self.luck):
            self.reporter.send(event)
        self.used = self.talk.used
        self.open()

    def open(self) -> None:
        self.reporter.open(
            self.session,
            title=self.title,
            agent=self.agent,
            provider=self.provider,
            model=self.model,
            project=self.parent or self.project,
            parent=self.parent,
            metadata={"demo": True},
        )
        if self.branch:
            self.reporter.send(
                {"type": "configure", "session": self.session, "branch": self.branch}
            )
        self.report()

    def become(self, state: str, reason: str, tool: str | None = None) -> None:
        said = {"state": state, "reason": reason, "tool": tool}
        self.reporter.send({"type": "state", "session": self.session, **said})

    def report(self) -> None:
        self.reporter.usage_update(self.session, self.used, self.size)

    async def turn(self) -> None:
        self.reporter.state(self.session, "working")
        self.talk.prompt(self.growth // 8)
        for _ in range(self.luck.randint(2, 4)):
            await asyncio.sleep(self.luck.uniform(0.6, 1.6))
            if self.used >= self.compacts_at:
                await self._compact()
            self.call_model()
        if self.luck.random() < self.asks_permission:
            self.become("waiting", *self.luck.choice(ASKED))
            await asyncio.sleep(self.luck.uniform(10, 20))
        self.reporter.state(self.session, "idle", "completed")
        if self.parent:  # The others go straight on, or the finished marks would blink.
            await asyncio.sleep(self.luck.uniform(0.5, 3))

    async def work(self) -> None:
        while True:
            await self.turn()

    async def _compact(self) -> None:
        self.become("working", "compacting")
        await asyncio.sleep(4)
        self.talk.compact(self.used // 25)
        before, self.used = self.used, self.talk.used
        self.reporter.compaction(self.session, before, self.used, automatic=True)
        self.reporter.state(self.session, "working")

    def call_model(self) -> None:
        fields = self.talk.request(round(self.growth * self.luck.uniform(0.3, 1.7)))
        self.used = self.talk.used
        self.reporter.request(self.session, f"demo_{uuid.uuid4().hex[:12]}", **fields)
        self.report()


async def _corrected(actor: Actor, database: DatabaseThread) -> None:
    """The agent's 128,000 stands until the slow provider answers."""
    while True:
        await _work_until_next_scene(actor, database)
        actor.open()


async def _switched(actor: Actor, database: DatabaseThread) -> None:
    """The model changes while a probe is out, so that probe's answer is dropped."""
    first = actor.model
    while True:
        await asyncio.sleep(1.5)
        actor.reporter.configure(actor.project, model="devstral")
        actor.size = 32_768
        await _work_until_next_scene(actor, database)
        actor.model, actor.size = first, GUESS
        actor.open()


async def _work_until_next_scene(actor: Actor, database: DatabaseThread) -> None:
    work = asyncio.create_task(actor.work())
    await asyncio.sleep(SCENE_SECONDS)
    work.cancel()
    actor.reporter.close(actor.project)
    await actor.reporter.aflush()
    await database.call(LimitEntry.objects.filter(model=actor.model).delete)


async def _finished(actor: Actor) -> None:
    await actor.turn()
    actor.reporter.close(actor.project)


async def _long_turns(actor: Actor, outcome: Literal["completed", "failed"]) -> None:
    """It stays finished for a while, so that its mark can be seen."""
    while True:
        actor.become("working", "background")
        actor.call_model()
        await asyncio.sleep(4)
        actor.reporter.state(actor.session, "idle", outcome)
        await asyncio.sleep(2 * SCENE_SECONDS)


def _begin_long_ago(session: str, reporter: Reporter) -> None:
    """So that the end of its first turn raises an alert."""
    began = (datetime.now(UTC) - timedelta(minutes=12)).isoformat()
    reporter.send({"type": "state", "session": session, "state": "working", "at": began})


def _lose_a_watcher() -> None:
    if token := Token.objects.first():
        last_heard = datetime.now(UTC) - timedelta(hours=3)
        Watcher.objects.create(
            user=token.user, token=token, source="old-laptop", heard_at=last_heard, missing=True
        )


def _register_providers(url: str) -> None:
    Provider.objects.create(name="gpu-box", kind="vllm", url=url)
    Provider.objects.create(name="ollama", kind="ollama", url=url)


async def start_demo() -> None:
    logging.getLogger("ullage").setLevel(logging.ERROR)  # Its senders outlive the server.
    database = DatabaseThread("demo")
    await database.call(lambda: _register_providers(pretend_provider.start()))
    await database.call(_lose_a_watcher)
    opus, haiku = ("anthropic", "claude-opus-4-5"), ("anthropic", "claude-haiku-4-5")
    # fmt: off
    finished = Actor("changelog", "ci-runner", "codex", "openai", "gpt-5-mini", None, 21_000, 900, 250_000)
    steady = [
        Actor("data-import", "ci-runner", "opencode", "acme", "acme-chat", None, 12_000, 300, 60_000),
        Actor("docs-site", "workstation", "gemini", "google", "gemini-2.5-pro", 1_048_576, 310_000, 4_000, 524_000),
        Actor("mobile-app", "workstation", "codex", "openai", "gpt-5", 258_400, 150_000, 1_500, 244_000, branch="offline-mode"),
        Actor("infra", "workstation", "opencode", "gpu-box", "gemma-3", 98_304, 41_000, 700, 92_000, 0.3),
        Actor("flaky-tests", "ci-runner", "claude", *opus, 200_000, 151_000, 500, 167_000),
        Actor("web-app", "laptop", "claude", *opus, 200_000, 112_000, 900, 167_000, 0.7, title="Fix the login redirect", branch="fix/login"),
        Actor("explore", "laptop", "claude", *haiku, 200_000, 18_000, 1_200, 167_000, parent="web-app"),
        Actor("review", "laptop", "claude", *haiku, 200_000, 52_000, 600, 167_000, parent="web-app"),
        Actor("billing-api", "laptop", "goose", "ollama", "qwen3:8b", GUESS, 3_300, 25, 4_040),
    ]
    switched = Actor("search-index", "laptop", "goose", "gpu-box", "glm-4.5-air", GUESS, 9_000, 400, 26_000)
    corrected = Actor("checkout", "laptop", "goose", "gpu-box", "qwen3-coder", GUESS, 78_000, 900, 102_000)
    done = Actor("shop", "laptop", "claude", *opus, 200_000, 64_000, 900, 167_000, title="Speed up search", branch="search-cache", session="5b0e7c52-91d4-4f6a-8c3e-2a7d90b4e1f8")
    twins = [
        Actor("shop", "laptop", "codex", "openai", "gpt-5", 258_400, 88_000, 1_100, 244_000, session="01a2ad08-46d7-7062-9b45-c1d46f81a3c7"),
        Actor("shop", "laptop", "codex", "openai", "gpt-5", 258_400, 37_000, 800, 244_000, session="01a2ad08-5340-7100-869d-72b2964c6d20"),
    ]
    # fmt: on
    cast = [finished, *twins, done, *steady, switched, corrected]
    reporters = {source: Reporter(source=source) for source in {actor.source for actor in cast}}
    _begin_long_ago(done.session, reporters[done.source])
    for actor in cast:
        actor.enter(reporters[actor.source])
        if actor.session != actor.project or actor.parent:
            continue
        names = (actor.project, actor.agent, actor.provider, actor.model)
        for event in history.past_sessions(*names, most=actor.compacts_at):
            actor.reporter.send(event)
    await asyncio.gather(
        _finished(finished),
        _long_turns(done, "completed"),
        _long_turns(twins[0], "failed"),
        twins[1].work(),
        plans.subscribers(reporters),
        _corrected(corrected, database),
        _switched(switched, database),
        *(actor.work() for actor in steady),
    )
