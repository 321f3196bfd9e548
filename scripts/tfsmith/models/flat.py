"""FlatBuffer fields by index. The library checks no length against the end of the file, so these do."""

from typing import Any

from flatbuffers.table import Table


def offset(table: Any, field: int) -> int:
    return int(table.Offset(4 + 2 * field))


def vector(table: Any, field: int, item_size: int) -> range:
    """Gives the position of each item."""
    at = offset(table, field)
    if not at:
        return range(0)
    start = table.Vector(at)
    end = start + table.VectorLen(at) * item_size
    if end > len(table.Bytes):
        raise ValueError("it ends in the middle of its data")
    return range(start, end, item_size)


def tables(table: Any, field: int) -> list[Any]:
    return [Table(table.Bytes, table.Indirect(position)) for position in vector(table, field, 4)]


def text(table: Any, field: int) -> str:
    span = vector(table, field, 1)
    return bytes(table.Bytes[span.start : span.stop]).decode()


def number(table: Any, field: int, flags: Any) -> int:
    at = offset(table, field)
    return int(table.Get(flags, table.Pos + at)) if at else 0
