"""Builds and copies frozen dataclasses without their constructors, which set each field by a slow call.

Those calls took a fifth of the time of opening 1,000 cached logs.
"""

from __future__ import annotations

import dataclasses
from functools import cache
from typing import TYPE_CHECKING, Any

__all__ = ["build", "replace"]


def build(cls: Any, values: dict[str, Any]) -> Any:
    """As `cls(**values)`, where `values` has every field and no other key. The record may keep the dict."""
    if _plain_field_count(cls) != len(values):
        return cls(**values)
    record = object.__new__(cls)
    object.__setattr__(record, "__dict__", values)
    return record


@cache
def _plain_field_count(cls: Any) -> int | None:
    """None unless the class is a dataclass whose constructor only puts its arguments in `__dict__`."""
    if not dataclasses.is_dataclass(cls) or hasattr(cls, "__slots__") or hasattr(cls, "__post_init__"):
        return None
    fields = dataclasses.fields(cls)
    return len(fields) if all(field.init for field in fields) else None


if TYPE_CHECKING:
    # mypy checks the names and types of the changes only for this function.
    from dataclasses import replace
else:

    def replace(record, /, **changes):
        """As `dataclasses.replace`, to which it leaves cached properties, unknown names and slots."""
        count = _plain_field_count(type(record))
        if count is not None and len(values := vars(record) | changes) == count:
            return build(type(record), values)
        return dataclasses.replace(record, **changes)
