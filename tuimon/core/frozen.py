"""`@frozen`: a dataclass whose fields mypy, and not Python, keeps from being assigned.

`dataclass(frozen=True)` compiles six methods for each class, which for all of ours is a fifth of start-up,
and its `__init__` is slower. This compiles only `__init__`. The public classes in `model.py` do not use it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda function: function


T = TypeVar("T")


@overload
def frozen(cls: type[T], /) -> type[T]: ...
@overload
def frozen(
    *, eq: bool = True, kw_only: bool = False, slots: bool = False
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True)
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False, slots: bool = False) -> Any:
    """The options are those of `dataclass`. With `eq`, instances compare and hash by their fields."""

    def decorate(cls: Any) -> Any:
        # Without a docstring, `dataclass` makes one by slowly inspecting the signature.
        cls.__doc__ = cls.__doc__ or cls.__name__
        cls = dataclass(cls, repr=False, eq=False, kw_only=kw_only, slots=slots)
        for name, method in {"__repr__": _repr, **(_equality(cls) if eq else {})}.items():
            if name not in vars(cls):
                setattr(cls, name, method)
        return cls

    return decorate if cls is None else decorate(cls)


def _equality(cls: Any) -> dict[str, Callable[..., Any]]:
    key = attrgetter("__class__", *(field.name for field in fields(cls) if field.compare))

    def equals(self: object, other: object) -> Any:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(key(self))}


def _repr(self: Any) -> str:
    shown = (f"{field.name}={getattr(self, field.name)!r}" for field in fields(self) if field.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
