"""Asking the server, before a model call, whether a session's budget is spent."""

import asyncio
import logging
import time

import httpx

from ullage.client.loopback import is_loopback
from ullage.client.reporter import Reporter

log = logging.getLogger("ullage")

PATIENCE = 1.0
REST_AFTER_FAILURE = 10.0


class BudgetCheck:
    """It fails open: with the server slow or away, the answer is to go on."""

    def __init__(self, reporter: Reporter, patience: float = PATIENCE) -> None:
        self._reporter = reporter
        self._patience = patience
        self._tls = httpx.create_ssl_context()
        self._resting_until = 0.0

    async def reason_to_stop(self, session: str) -> str | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(self._patience):
                # The answer should count the call that has just ended.
                await self._reporter.aflush(self._patience / 2)
                return await self._ask(session)
        except Exception as error:
            log.warning("cannot check the budget (%r), so the run goes on", error)
            self._resting_until = time.monotonic() + REST_AFTER_FAILURE
            return None

    async def _ask(self, session: str) -> str | None:
        address = self._reporter.address()
        async with httpx.AsyncClient(
            verify=self._tls, trust_env=not is_loopback(address.url)
        ) as client:
            reply = await client.get(
                f"{address.url.rstrip('/')}/api/v1/budget",
                params={"source": self._reporter.source, "session": session},
                headers={"Authorization": f"Bearer {address.token}"},
            )
        decision = reply.raise_for_status().json()
        return str(decision["reason"]) if decision["stop"] else None
