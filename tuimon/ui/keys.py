"""Keys are declared on the methods that they call. Dispatch, footer, help and palette all read them here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeVar

# Where a key works: in its own pane, wherever a chart is shown, or everywhere.
Scope = Literal["pane", "charts", "app"]
Method = TypeVar("Method", bound=Callable[..., Any])

_SPELLINGS = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc"}
_SPELLINGS |= {"pageup": "pgup", "pagedown": "pgdn", "shift+left": "shift+←", "shift+right": "shift+→"}


@dataclass(frozen=True)
class Key:
    keys: tuple[str, ...]
    help: str
    scope: Scope
    action: Callable[[], object]

    @property
    def spelled(self) -> str:
        return " ".join(map(spelled, self.keys))


def spelled(name: str) -> str:
    return _SPELLINGS.get(name, name)


def key(keys: str, help: str, *arguments: object, scope: Scope = "pane") -> Callable[[Method], Method]:
    """Call the method with `arguments` on any of the space-separated keys."""

    def declare(method: Method) -> Method:
        vars(method).setdefault("declared_keys", []).insert(0, (tuple(keys.split()), help, scope, arguments))
        return method

    return declare


def keys_of(owner: object, declared_in: type | None = None) -> list[Key]:
    """The owner's keys: all, or those of one of its classes. A subclass's come before its base's."""
    return [
        Key(keys, help, scope, partial(getattr(owner, name), *arguments))
        for cls in ([declared_in] if declared_in else type(owner).__mro__)
        for name, method in _declaring(cls)
        for keys, help, scope, arguments in vars(method)["declared_keys"]
    ]


@cache
def _declaring(cls: type) -> list[tuple[str, object]]:
    return [
        (name, each) for name, each in vars(cls).items() if "declared_keys" in getattr(each, "__dict__", ())
    ]
