"""The tables that an operator has loaded. They live in the database, for every process to read."""

import hashlib
import json
import threading
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from sessions_app.db.locks import lock_writes
from sessions_app.db.prepared import prepared
from sessions_app.limits import catalog
from sessions_app.limits.catalog_names import host_key
from sessions_app.models import PriceTable

_reading = threading.Lock()


def stamp() -> tuple[str, ...]:
    return tuple(digest for (digest,) in _digests())


@prepared
def _digests() -> QuerySet[PriceTable, tuple[str]]:
    return PriceTable.objects.order_by("-pk").values_list("digest")


def refresh() -> catalog.Catalog:
    """The catalog as the database has it now. One small query, unless a table has changed."""
    stored = stamp()
    with _reading:
        if stored != catalog.current.stamp:
            from sessions_app.limits.table_schema import library_objects

            tables = list(PriceTable.objects.order_by("-pk"))
            catalog.current = catalog.Catalog(
                [(t.loaded_at.astimezone(UTC).date(), library_objects(t.content)) for t in tables],
                tuple(table.digest for table in tables),
            )
        return catalog.current


def add(source: str, format: str, hosts: list[dict[str, Any]], now: datetime) -> PriceTable:
    """Earlier tables keep the models that this one lacks, since sources drop retired models."""
    replaced = {_key(host, model) for host in hosts for model in host["models"]}
    with transaction.atomic():
        lock_writes()
        for earlier in PriceTable.objects.all():
            kept = json.loads(earlier.content)
            for host in kept:
                host["models"] = [m for m in host["models"] if _key(host, m) not in replaced]
            if kept := [host for host in kept if host["models"]]:
                _save(earlier, kept)
            else:
                earlier.delete()
        return _save(PriceTable(source=source, format=format, loaded_at=now), hosts)


def remove_all() -> int:
    with transaction.atomic():
        lock_writes()
        return PriceTable.objects.all().delete()[0]


def _key(host: dict[str, Any], model: dict[str, Any]) -> tuple[str, str]:
    return host_key(host["id"]), model["id"].casefold()


def _save(table: PriceTable, hosts: list[dict[str, Any]]) -> PriceTable:
    table.content = json.dumps(hosts, separators=(",", ":"))
    table.model_count = sum(len(host["models"]) for host in hosts)
    day = table.loaded_at.astimezone(UTC).date()
    table.digest = hashlib.sha256(f"{day}{table.content}".encode()).hexdigest()
    table.save()
    return table
