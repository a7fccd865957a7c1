"""Collects the documented bindings of the app and of every screen, for the help and the command palette.

A binding is documented by its `tooltip`. Its `description` is the short label for the footer.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from tuimon.core.frozen import frozen
from tuimon.ui.screens import PAGES

_KEY_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "shift+left": "shift+←",
    "shift+right": "shift+→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "escape": "esc",
    "comma": ",",
}


@frozen
class ShortcutGroup:
    """The documented bindings that one class declares."""

    title: str
    owner: type[DOMNode]
    bindings: list[Binding]
    # A page on which the bindings work, or None for those that only make sense where the user is.
    page: str | None

    def target_on(self, screen: Screen[Any]) -> DOMNode | None:
        """The node that would run these bindings' actions, if they apply on that screen now."""
        nodes = (screen.focused or screen).ancestors_with_self
        return next((node for node in nodes if isinstance(node, self.owner)), None)


def shortcut_groups(app: App[Any]) -> list[ShortcutGroup]:
    """One for each class with documented bindings, base classes first. This imports every page."""
    groups: dict[type[DOMNode], ShortcutGroup] = {}
    for owner, page in _binding_owners(app):
        bindings = [each for each in vars(owner).get("BINDINGS", ()) if getattr(each, "tooltip", "")]
        title = vars(owner).get("HELP_GROUP") or getattr(owner, "TITLE", None)
        if bindings and title and owner not in groups:
            groups[owner] = ShortcutGroup(title, owner, bindings, page)
    return list(groups.values())


def key_names(binding: Binding) -> str:
    return " ".join(_KEY_NAMES.get(key, key) for key in binding.key.split(","))


def _binding_owners(app: App[Any]) -> Iterator[tuple[type[DOMNode], str | None]]:
    """Each class that may declare bindings, with a page to open for them."""
    screens = {name: page.screen_class() for name, page in PAGES.items()}
    for owner in _with_bases(type(app.screen_stack[0])):
        yield owner, next((name for name, screen in screens.items() if issubclass(screen, owner)), None)
    yield type(app), None
    for name, screen in screens.items():
        for owner in _with_bases(screen):
            yield owner, name
        pane = getattr(screen, "PANE", None)
        for owner in _with_bases(pane) if pane else ():
            yield owner, name if owner is pane else None


def _with_bases(node_class: type[DOMNode]) -> list[type[DOMNode]]:
    return [each for each in reversed(node_class.__mro__) if issubclass(each, DOMNode)]
