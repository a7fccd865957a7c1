"""`tuimon.toml`: the user's corrections. It is data, and runs nothing."""

from __future__ import annotations

import glob
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

from tuimon.core.frozen import frozen
from tuimon.core.model import BREAK_WORDS, EVERY_LINE, Better, BreakKind, Split
from tuimon.core.rules import parse_rule
from tuimon.core.store.saved import saved_type
from tuimon.core.user_folders import user_folder

if TYPE_CHECKING:
    import regex

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "tuimon.toml"
VERSION = 1
# A sound pattern takes microseconds on a line.
_SEARCH_SECONDS = 1.0

Action = Literal[
    "loss", "add_to_loss", "step", "split", "rename", "hide", "show",
    "split_runs", "join_runs", "split_breaks", "join_breaks", "start_runs",
]  # fmt: skip
# These are about one place in a file, and those about every break of one kind in it.
RUN_ACTIONS: tuple[Action, ...] = ("split_runs", "join_runs")
BREAK_ACTIONS: tuple[Action, ...] = ("split_breaks", "join_breaks")
BreakChoice = Literal["split", "join"]
_DESCRIPTIONS: dict[Action, str] = {
    "loss": "{name} is the loss",
    "add_to_loss": "{name} is the loss too",
    "step": "{name} is the step",
    "split": "{name} is of the {to} split",
    "rename": "{name} is called {to}",
    "hide": "{name} is hidden",
    "show": "{name} is shown",
    "split_runs": "a run begins at byte {offset:,}",
    "join_runs": "no run begins at byte {offset:,}",
    "split_breaks": "a run begins wherever {name}",
    "join_breaks": "no run begins where {name}",
    "start_runs": "a run begins {name}",
}


class SettingsError(ValueError):
    """A mistake in a `tuimon.toml`. The message names the file, the key and the reason."""


class PatternTimeout(Exception):
    """A pattern of `lines` backtracks without end. The message is for the user."""


@saved_type
@dataclass(unsafe_hash=True)
class LinePattern:
    """A user's regular expression, with a limit on the time that one search may take.

    `re` cannot be interrupted and holds the interpreter lock, so a runaway search would freeze the app.
    """

    pattern: str
    _has_timed_out: bool = field(default=False, init=False, compare=False, repr=False)

    @property
    def groupindex(self) -> Mapping[str, int]:
        return self._compiled.groupindex

    def search(self, text: str) -> regex.Match[str] | None:
        """Raises PatternTimeout when a search takes too long, and at once for every later one."""
        if not self._has_timed_out:
            try:
                return self._compiled.search(text, concurrent=True, timeout=_SEARCH_SECONDS)
            except TimeoutError:
                self._has_timed_out = True
        raise PatternTimeout(f"{FILE_NAME}: lines: {self.pattern!r} takes too long to match, and is not used")

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        import regex

        return regex.compile(self.pattern, regex.VERSION0)


@saved_type
@frozen
class Correction:
    """One choice that the user made in the app. `core.corrections` records and stores them."""

    # A format's key, or a file's for a correction of its runs.
    key: str
    action: Action
    # That of a number, a kind of break, or a line at which runs begin.
    name: str = ""
    # The new name or split, or the condition under which runs begin.
    to: str = ""
    offset: int = 0
    # For a format of text: the key of its main line's words, which outlasts a change in how that is read.
    text_key: str = ""

    def __str__(self) -> str:
        name = BREAK_WORDS[cast(BreakKind, self.name)] if self.action in BREAK_ACTIONS else self.name
        if self.action == "start_runs":
            name = run_start_words(self.name, self.to)
        return _DESCRIPTIONS[self.action].format(name=name, to=self.to, offset=self.offset)


def run_start_words(line: str, condition: str) -> str:
    """Where runs begin by an entry of `Settings.run_starts`."""
    if condition == EVERY_LINE:
        return f'at every line like "{line}"'
    return f'where {condition} goes back on lines like "{line}"'


@saved_type
@frozen(kw_only=True)
class Settings:
    """Series are named as the log spells them. Files are globs, relative to the watched folder."""

    loss: str | None = None
    # Numbers on other lines of a text log whose points belong to the loss.
    loss_also: tuple[str, ...] = ()
    step: str | None = None
    objective: str | None = None
    hide: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    split: Mapping[str, Split] = field(default_factory=dict)
    better: Mapping[str, Better] = field(default_factory=dict)
    # Whether each break of a kind begins a run, in a text log.
    breaks: Mapping[BreakKind, BreakChoice] = field(default_factory=dict)
    # How the lines begin at which a text log's runs do, each with EVERY_LINE or a counter that must go back.
    # With any, no other run begins unless `breaks` says so.
    run_starts: Mapping[str, str] = field(default_factory=dict)
    lines: tuple[LinePattern, ...] = ()
    # Each inner list names files that are one run.
    join: tuple[tuple[str, ...], ...] = ()
    # Files that are joined with no other.
    apart: tuple[str, ...] = ()
    # The user's own rules, each of which `rules.parse_rule` accepts.
    alerts: tuple[str, ...] = ()
    # For all formats and files, oldest first. They come from the user's store, never from a `tuimon.toml`.
    corrections: tuple[Correction, ...] = ()

    @property
    def named(self) -> frozenset[str]:
        """The numbers that these settings name, which are shown even if a reader would leave them out."""
        return frozenset([*self.rename, *self.split, *self.better, *filter(None, [self.loss])])

    def for_format(self, key: str | None) -> Settings:
        """These settings with that format's corrections on top."""
        return self.with_corrections(each for each in self.corrections if each.key == key)

    def with_corrections(self, corrections: Iterable[Correction]) -> Settings:
        return reduce(Settings._corrected, corrections, self)

    def _corrected(self, correction: Correction) -> Settings:
        name, pattern = correction.name, glob.escape(correction.name)
        others_hidden = tuple(each for each in self.hide if each != pattern)
        match correction.action:
            case "loss":
                split = {each: split for each, split in self.split.items() if each != name}
                return replace(self, loss=name, loss_also=(), split=split, hide=others_hidden)
            case "add_to_loss":
                return replace(self, loss_also=(*self.loss_also, name))
            case "step":
                return replace(self, step=name)
            case "split":
                loss = None if self.loss == name and correction.to != "train" else self.loss
                return replace(self, loss=loss, split={**self.split, name: cast(Split, correction.to)})
            case "rename":
                return replace(self, rename={**self.rename, name: correction.to}, hide=others_hidden)
            case "hide":
                return replace(self, hide=(*others_hidden, pattern))
            case "show":
                # A number that is renamed is shown, so version 1 of the file needs no key for this.
                return replace(self, rename={name: name, **self.rename}, hide=others_hidden)
            case "split_breaks" | "join_breaks":
                choice: BreakChoice = "split" if correction.action == "split_breaks" else "join"
                if name == "any":
                    return replace(self, breaks={"any": choice}, run_starts={})
                return replace(self, breaks={**self.breaks, cast(BreakKind, name): choice})
            case "start_runs":
                return replace(self, breaks={}, run_starts={**self.run_starts, name: correction.to})
        return self

    def overlaid(self, nearer: Settings) -> Settings:
        """These settings with `nearer` on top: its choices win, and lists and tables add up."""
        merged: dict[str, Any] = {}
        for key in (each.name for each in fields(self)):
            mine, theirs = getattr(self, key), getattr(nearer, key)
            if isinstance(mine, tuple):
                merged[key] = theirs + mine
            else:
                merged[key] = {**mine, **theirs} if isinstance(mine, Mapping) else theirs or mine
        return replace(self, **merged)


def user_settings() -> Settings:
    """The user's own file, which applies to every folder."""
    return _user_file()[0]


def user_notice_urls() -> tuple[str, ...]:
    """These hold keys, so they are no part of `Settings`, which the cache saves."""
    return _user_file()[1]


def parse_settings(data: bytes, file: str) -> Settings:
    """Parse a watched folder's file. Others may be able to write there, so `notify` is refused."""
    document = _document(data, file)
    if "notify" in document:
        raise SettingsError(f"{file}: notify: only your own tuimon/{FILE_NAME} may say where notices go")
    return _settings(document, file)


def _user_file() -> tuple[Settings, tuple[str, ...]]:
    try:
        path = user_folder("config") / FILE_NAME
    except RuntimeError:
        return Settings(), ()
    try:
        document = _document(path.read_bytes(), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return Settings(), ()
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    urls = document.pop("notify", [])
    if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
        raise SettingsError(f"{path}: notify: expected a list of URLs in [brackets]")
    return _settings(document, str(path)), tuple(urls)


def _document(data: bytes, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file}: not valid TOML: {error}") from None


def _settings(document: dict[str, Any], file: str) -> Settings:
    version = document.pop("version", VERSION)
    if version != VERSION:
        raise SettingsError(f"{file}: version: this tuimon reads version {VERSION}, not {version!r}")
    values: dict[str, Any] = {}
    for key, value in document.items():
        if key not in _CHECKS:
            raise SettingsError(f"{file}: {key}: unknown key; the keys are {', '.join(_CHECKS)}")
        try:
            values[key] = _CHECKS[key](value)
        except ValueError as error:
            raise SettingsError(f"{file}: {key}: {error}") from None
    return Settings(**values)


def as_toml(settings: Settings) -> str:
    """The choices that corrections can make, as the text of a `tuimon.toml`."""
    lines = [f"version = {VERSION}"]
    for key, name in (("loss", settings.loss), ("step", settings.step)):
        if name:
            lines.append(f"{key} = {_quoted(name)}")
    for key, listed in (("loss_also", settings.loss_also), ("hide", settings.hide)):
        if listed:
            lines.append(f"{key} = [{', '.join(map(_quoted, listed))}]")
    for key in ("rename", "split", "breaks", "run_starts"):
        if table := getattr(settings, key):
            entries = (f"{_quoted(name)} = {_quoted(choice)}" for name, choice in table.items())
            lines += ["", f"[{key}]", *entries]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """A TOML string with no control character in it."""
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", escaped)


def _text(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"expected a name in quotes, not {value!r}")
    return value


def _list_of(check: Callable[[object], object]) -> Callable[[object], object]:
    def checked(value: object) -> object:
        if not isinstance(value, list):
            raise ValueError(f"expected a list in [brackets], not {value!r}")
        return tuple(map(check, value))

    return checked


def _table_of(*choices: str) -> Callable[[object], object]:
    def checked(value: object) -> object:
        if not isinstance(value, dict):
            raise ValueError(f'expected a table of "name" = "value", not {value!r}')
        for name, choice in value.items():
            if _text(choice) not in choices and choices:
                raise ValueError(f"{name!r} must be one of {', '.join(choices)}, not {choice!r}")
        return value

    return checked


def _breaks(value: object) -> object:
    table = cast(dict[str, str], _table_of(*get_args(BreakChoice))(value))
    for kind in table:
        if kind not in BREAK_WORDS:
            raise ValueError(f"{kind!r} is no kind of break; the kinds are {', '.join(BREAK_WORDS)}")
    if table.get("any") == "split":
        raise ValueError("'any' can only be joined")
    return table


def _run_starts(value: object) -> object:
    table = cast(dict[str, str], _table_of()(value))
    if not all(line.strip() for line in table):
        raise ValueError("expected the beginning of a line, not an empty text")
    return table


def _expression(value: object) -> LinePattern:
    try:
        pattern = re.compile(_text(value))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    if not pattern.groupindex:
        raise ValueError(f"{value!r} has no named group, such as (?P<loss>\\S+)")
    return LinePattern(pattern.pattern)


def _rule(value: object) -> str:
    return parse_rule(_text(value)).text


_CHECKS: dict[str, Callable[[object], object]] = {
    "loss": _text,
    "loss_also": _list_of(_text),
    "step": _text,
    "objective": _text,
    "hide": _list_of(_text),
    "exclude": _list_of(_text),
    "rename": _table_of(),
    "split": _table_of(*get_args(Split)),
    "better": _table_of(*get_args(Better)),
    "breaks": _breaks,
    "run_starts": _run_starts,
    "lines": _list_of(_expression),
    "join": _list_of(_list_of(_text)),
    "apart": _list_of(_text),
    "alerts": _list_of(_rule),
}
