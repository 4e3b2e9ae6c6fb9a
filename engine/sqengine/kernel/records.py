"""Records with named fields that read the same in Python and in compiled code."""

from collections.abc import Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np

T = TypeVar("T")

if TYPE_CHECKING:
    _Void = object
else:
    _Void = np.void


class Table(Protocol[T]):
    """A numpy array of records."""

    def __getitem__(self, index: int, /) -> T: ...
    def __setitem__(self, index: int, record: T, /) -> None: ...
    def __len__(self) -> int: ...


class Record(_Void):
    """A view of one element of a structured array, whose fields are the annotations of its class and bases.

    Uncompiled, fields read as Python numbers, which never wrap. An enum field reads as its number.
    """

    layout: ClassVar[np.dtype[Any]]
    kinds: ClassVar[dict[str, type]]

    def __init_subclass__(cls) -> None:
        cls.kinds = getattr(cls, "kinds", {}) | cls.__annotations__
        storage = {name: kind if kind in (float, bool) else int for name, kind in cls.kinds.items()}
        fields = [(name, np.int64 if kind is int else kind) for name, kind in storage.items()]
        cls.layout = np.dtype(cast(Any, (cls, np.dtype(fields, align=True))))
        for name, kind in storage.items():
            setattr(cls, name, _field(name, kind))

    @classmethod
    def table(cls, length: int) -> Table[Self]:
        return cast(Table[Self], _blank(cls.layout, length))

    @classmethod
    def new(cls, **fields: float) -> Self:
        record = cls.table(1)[0]
        for name, value in fields.items():
            setattr(record, name, value)
        return record

    def copied(self) -> Self:
        return cast(Self, copied(cast(np.void, self))[0])

    def saved(self) -> dict[str, Any]:
        """Return the fields by name, enums spelt out, so that what is stored outlives this layout."""
        values = cast(np.void, self).item()
        return {
            name: kind(value).name if issubclass(kind, IntEnum) else value
            for (name, kind), value in zip(self.kinds.items(), values, strict=True)
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        for name, kind in self.kinds.items():
            setattr(self, name, kind[saved[name]] if issubclass(kind, IntEnum) else saved[name])


def grown(table: Table[T], length: int) -> Table[T]:
    """Return the table, or a longer copy if it holds fewer than `length` records."""
    if len(table) >= length:
        return table
    old = cast(np.ndarray[Any, Any], table)
    new = _blank(old.dtype, 2 * length)
    if len(old):
        new[: len(old)] = old
    return cast(Table[T], new)


def copied(records: np.ndarray[Any, Any] | np.void) -> np.ndarray[Any, Any]:
    # As bytes here and below, since numpy copies and clears structured arrays field by field.
    return np.frombuffer(bytearray(records.data), records.dtype)


def _blank(layout: np.dtype[Any], length: int) -> np.ndarray[Any, Any]:
    return np.ndarray(length, layout, bytearray(length * layout.itemsize))


def _field(name: str, kind: type) -> property:
    def read(record: Any) -> Any:
        return kind(record[name])

    def write(record: Any, value: Any) -> None:
        record[name] = kind(value)

    return property(read, write)
