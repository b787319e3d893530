from typing import Any

from django.db.models import Index


class CoveringIndex(Index):
    """On SQLite, which has no `INCLUDE`, it also holds the columns that a scan would read.

    PostgreSQL goes without them, since together they can be longer than its entries may.
    """

    def __init__(self, *, fields: list[str], name: str, holding: list[str]) -> None:
        super().__init__(fields=fields, name=name)
        self.holding = holding

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Any:
        held = self.holding if schema_editor.connection.vendor == "sqlite" else []
        plain = Index(fields=[*self.fields, *held], name=self.name)
        return plain.create_sql(model, schema_editor, using, **options)

    def deconstruct(self) -> Any:
        path, arguments, named = super().deconstruct()
        return path, arguments, {**named, "holding": self.holding}
