"""The demo's cast and what each does. Every scene repeats, so a late visitor misses nothing."""

import asyncio
import logging
import random
import uuid
from dataclasses import dataclass, field

from sessions_app.db.thread import DatabaseThread
from sessions_app.demo import history, pretend_provider
from sessions_app.models import LimitEntry, Provider
from ullage import Reporter

SCENE_SECONDS = 35
GUESS = 128_000
"""What agents assume for a model that they do not know."""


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
    reporter: Reporter = field(init=False)
    luck: random.Random = field(init=False)

    def enter(self, reporter: Reporter) -> None:
        self.reporter, self.luck = reporter, random.Random(self.project)
        self.open()

    def open(self) -> None:
        self.reporter.open(
            self.project,
            agent=self.agent,
            provider=self.provider,
            model=self.model,
            project=self.parent or self.project,
            parent=self.parent,
            metadata={"demo": True},
        )
        self.report()

    def report(self) -> None:
        self.reporter.usage_update(self.project, self.used, self.size)

    async def turn(self) -> None:
        self.reporter.state(self.project, "working")
        for _ in range(self.luck.randint(2, 4)):
            await asyncio.sleep(self.luck.uniform(0.6, 1.6))
            self._call_model()
        if self.luck.random() < self.asks_permission:
            self.reporter.state(self.project, "waiting")
            await asyncio.sleep(self.luck.uniform(10, 20))
        self.reporter.state(self.project, "idle", "completed")
        await asyncio.sleep(self.luck.uniform(0.5, 3))

    async def work(self) -> None:
        while True:
            await self.turn()

    def _call_model(self) -> None:
        if self.used >= self.compacts_at:
            before, self.used = self.used, self.used // 5
            self.reporter.compaction(self.project, before, self.used, automatic=True)
        cached = self.used
        self.used += round(self.growth * self.luck.uniform(0.3, 1.7))
        output = (self.used - cached) // 4
        self.reporter.request(
            self.project,
            f"demo_{uuid.uuid4().hex[:12]}",
            input=self.used - output,
            output=output,
            cache_read=cached,
        )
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


def _register_providers(url: str) -> None:
    Provider.objects.create(name="gpu-box", kind="vllm", url=url)
    Provider.objects.create(name="ollama", kind="ollama", url=url)


async def start_demo() -> None:
    logging.getLogger("ullage").setLevel(logging.ERROR)  # Its senders outlive the server.
    database = DatabaseThread("demo")
    await database.call(lambda: _register_providers(pretend_provider.start()))
    opus, haiku = ("anthropic", "claude-opus-4-5"), ("anthropic", "claude-haiku-4-5")
    # fmt: off
    finished = Actor("changelog", "ci-runner", "codex", "openai", "gpt-5-mini", None, 21_000, 900, 250_000)
    steady = [
        Actor("data-import", "ci-runner", "opencode", "acme", "acme-chat", None, 12_000, 300, 60_000),
        Actor("docs-site", "workstation", "gemini", "google", "gemini-2.5-pro", 1_048_576, 310_000, 4_000, 524_000),
        Actor("mobile-app", "workstation", "codex", "openai", "gpt-5", 258_400, 150_000, 1_500, 244_000),
        Actor("infra", "workstation", "opencode", "gpu-box", "gemma-3", 98_304, 41_000, 700, 92_000, 0.3),
        Actor("flaky-tests", "ci-runner", "claude", *opus, 200_000, 151_000, 500, 167_000),
        Actor("web-app", "laptop", "claude", *opus, 200_000, 112_000, 900, 167_000, 0.7),
        Actor("explore", "laptop", "claude", *haiku, 200_000, 18_000, 1_200, 167_000, parent="web-app"),
        Actor("review", "laptop", "claude", *haiku, 200_000, 52_000, 600, 167_000, parent="web-app"),
        Actor("billing-api", "laptop", "goose", "ollama", "qwen3:8b", GUESS, 3_300, 25, 4_040),
    ]
    switched = Actor("search-index", "laptop", "goose", "gpu-box", "glm-4.5-air", GUESS, 9_000, 400, 26_000)
    corrected = Actor("checkout", "laptop", "goose", "gpu-box", "qwen3-coder", GUESS, 78_000, 900, 102_000)
    # fmt: on
    cast = [finished, *steady, switched, corrected]
    reporters = {source: Reporter(source=source) for source in {actor.source for actor in cast}}
    for actor in cast:
        actor.enter(reporters[actor.source])
        if actor.parent:
            continue
        names = (actor.project, actor.agent, actor.provider, actor.model)
        for event in history.past_sessions(*names, most=actor.compacts_at):
            actor.reporter.send(event)
    await asyncio.gather(
        _finished(finished),
        _corrected(corrected, database),
        _switched(switched, database),
        *(actor.work() for actor in steady),
    )
