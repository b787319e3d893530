"""Finding the records in a protobuf export without parsing it.

Parsed whole, two bytes can become hundreds, in one call that no other thread can interrupt. So the
records are counted first, and then parsed one at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from ullage.json_size import TooLarge
from ullage.sources.otlp.attributes import KEPT
from ullage.wire import MAX_EXPORT_EMPTIES, MAX_EXPORT_RECORDS, MAX_EXPORT_VALUES

Parsed = TypeVar("Parsed", bound=Message)

PARSED_WHOLE_BYTES = 32 * 1024
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
# Traces and logs number their fields alike: a header, such as the resource, and then the members.
_HEADER, _MEMBERS = 1, 2
_KEY, _VALUE = 1, 2
_READ_KEYS = frozenset(key.encode() for key in (*KEPT, "output"))


class Group(NamedTuple):
    """A scope and its records."""

    scope: bytes
    records: list[memoryview]


class Budget:
    """What an export may hold, however it is encoded. Each method raises `TooLarge`."""

    def __init__(self) -> None:
        self._records = self._empties = self._values = 0

    def count_records(self, count: int = 1) -> None:
        self._records += count
        if self._records > MAX_EXPORT_RECORDS:
            raise TooLarge(f"holds over {MAX_EXPORT_RECORDS:,} records")

    def count_empty(self) -> None:
        self._empties += 1
        if self._empties > MAX_EXPORT_EMPTIES:
            raise TooLarge(f"holds over {MAX_EXPORT_EMPTIES:,} empty or unknown parts")

    def count_values(self, count: int = 1) -> None:
        self._values += count
        if self._values > MAX_EXPORT_VALUES:
            raise TooLarge(f"holds over {MAX_EXPORT_VALUES:,} values")


class Outline:
    def __init__(self, body: bytes) -> None:
        """Raises `TooLarge` or `DecodeError`, as `parse` does."""
        self.budget = Budget()
        self.resources: list[tuple[bytes, list[Group]]] = []
        for number, _, content in self._fields(memoryview(body)):
            if number == 1 and content is not None:
                self._add_resource(content)

    def parse(self, kind: type[Parsed], data: bytes | memoryview) -> Parsed:
        """For a resource, scope, span or log record. Of a large one, only what is read is kept."""
        if len(data) <= PARSED_WHOLE_BYTES:
            return kind.FromString(bytes(data))
        message, attributes = kind(), {}
        for number, whole, content in self._fields(memoryview(data)):
            field = kind.DESCRIPTOR.fields_by_number.get(number)
            if field and not field.message_type:
                message.MergeFromString(bytes(whole))
            elif not field or not content:
                self.budget.count_empty()
            elif field.name == "attributes":
                attributes.update(self._attribute(content))
            elif field.name == "body":
                getattr(message, field.name).MergeFrom(self._value(content))
        for key, value in attributes.items():
            message.attributes.add(key=key, value=self._value(value))  # type: ignore[attr-defined]
        return message

    def _add_resource(self, data: memoryview) -> None:
        resource, groups = bytearray(), []
        for scope_data in self._members(data, resource):
            scope, records = bytearray(), []
            for record in self._members(scope_data, scope):
                self.budget.count_records()
                records.append(record)
            if records:
                groups.append(Group(bytes(scope), records))
            else:
                self.budget.count_empty()
        if groups:
            self.resources.append((bytes(resource), groups))
        else:
            self.budget.count_empty()

    def _members(self, data: memoryview, header: bytearray) -> Iterator[memoryview]:
        """Fills `header`, which may come anywhere among them, and in parts."""
        for number, _, content in self._fields(data):
            if number == _HEADER and content is not None:
                header += content
            elif number == _MEMBERS and content is not None:
                yield content

    def _attribute(self, data: memoryview) -> dict[str, memoryview]:
        parts = {n: content for n, _, content in self._fields(data) if n in (_KEY, _VALUE)}
        key, value = bytes(parts.get(_KEY) or b""), parts.get(_VALUE)
        if not key:
            self.budget.count_empty()
        return {key.decode(): value} if value and key in _READ_KEYS else {}

    def _value(self, data: memoryview) -> AnyValue:
        """A list or a map is left empty."""
        value = AnyValue()
        for number, whole, _ in self._fields(data):
            field = AnyValue.DESCRIPTOR.fields_by_number.get(number)
            if field and field.message_type:
                getattr(value, field.name).SetInParent()
            elif field:
                value = AnyValue.FromString(bytes(whole))
        return value

    def _fields(self, data: memoryview) -> Iterator[tuple[int, memoryview, memoryview | None]]:
        """Each one's number, all its bytes, and its content unless that is a number."""
        end, length, count = 0, len(data), self.budget.count_values
        while (start := end) < length:
            count()
            tag, end = _varint(data, start)
            number, kind, content = tag >> 3, tag & 7, None
            if kind == _SIZED:
                size, end = _varint(data, end)
                content = data[end : (end := end + size)]
            elif kind == _VARINT:
                end = _varint(data, end)[1]
            elif kind in _FIXED_SIZES:
                end += _FIXED_SIZES[kind]
            else:
                raise DecodeError(f"a field has the unknown wire type {kind}")
            if not 0 < number < 2**29 or end > length:
                raise DecodeError("a field has no valid number, or is cut short")
            yield number, data[start:end], content


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    if start < len(data) and data[start] < 0x80:
        return data[start], start + 1
    value = 0
    for index, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise DecodeError("a number is cut short")
