"""Reads settings from what a launch prints before it trains: argparse, dicts, JSON, YAML and listings."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tuimon.core import limits
from tuimon.core.model import Setting
from tuimon.core.readers.text.meaning.analyse import messages
from tuimon.core.vocabulary import phrases

_WORDS: dict[str, Setting] = {"true": True, "false": False, "none": None, "null": None}
_NUMBER = re.compile(r"[-+]?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?")
_TOKEN = re.compile(
    r"""(?: u?(?P<quote>["'])(?P<quoted>[^"'\n]{1,80})(?P=quote)\ ?:
      | (?<![\w./-])(?P<bare>[A-Za-z_][\w./-]{0,80})\ ?(?:=|:(?!\ \w+=)) )
    \ *(?: (?P<opens>(?:(?:[A-Z]\w{0,40}|dict)\((?=\w+=|$)|\{))
         | (?P<value>"[^"\n]{0,400}"|'[^'\n]{0,400}'|\[[^\[\]]{0,400}\]
             |\([^()]{0,400}\)|[^\s,;|(){}]{1,400}) )
    | (?P<open>[{(]) | (?P<close>[})])""",
    re.VERBOSE,
)
# One setting a line: `name: value`, `name ..... value`, `| name | value |`.
_LISTED = re.compile(
    r"(?:\[\w{1,20}\] )?(?P<indent>[\s|*>-]{0,80})(?P<name>[^\W\d][\w./()-]{0,80}(?: [\w./()#-]{1,40}){0,5})"
    r" {0,80}(?:[:=：](?!/)|\.{3,200}|(?<= )\||(?<=  )(?=\S+$)) *(?P<value>.*)"
)
_FLAG = re.compile(r"(?<!\S)--([a-zA-Z][\w-]{0,60})[ =](?!--)([^\s'\"]{1,200})")
_ASSIGNMENTS = re.compile(
    r"\w=[^=]{1,400}?[,\s]\s*[\w.]+=|[\w'\"]: [^:]{1,80}, +[\w'\" ]{1,40}: |\w: \w{1,80}=\S"
)
# Several on a line, with only spaces between them.
_SPACED = re.compile(r"(?:^|\s{2}|\t)([A-Za-z_][\w.-]{0,80}): (\S{1,200})(?=\s{2}|\t|\s?$)")
_KEY_AND_VALUE = ("key", "value")


def read_config(lines: Iterable[str]) -> dict[str, Setting]:
    """Nested names are joined with dots. A later value replaces an earlier one."""
    config: dict[str, Setting] = {}
    brackets: list[str] = []
    indents: list[tuple[int, str]] = []
    for text in lines:
        message, level = next(messages(text))
        if len(config) >= limits.SETTINGS_PER_RUN:
            break
        kind, _ = phrases.classify(message, level) or ("start", None)
        is_structured = message.lstrip().startswith(("'", '"', "{", "}", ")")) or "{" in message
        if kind not in ("start", "resume", "checkpoint") and not is_structured and len(message) < 400:
            continue
        listed = _LISTED.fullmatch(message)
        if is_structured or _ASSIGNMENTS.search(message) or "Namespace(" in message or "dict(" in message:
            if not message.lstrip().startswith(("'", '"', "}", ")", "{")) and not message.startswith("  "):
                brackets = []
            config.update(_read_structure(message, brackets))
        elif len(spaced := _SPACED.findall(message)) > 1:
            config.update((name, _value(value)) for name, value in spaced)
        elif flags := _FLAG.findall(message):
            config.update((name, _value(value)) for name, value in flags)
        elif listed:
            depth, name, value = (
                len(listed["indent"]),
                listed["name"].rstrip(" ."),
                listed["value"].strip(" |,\t"),
            )
            indents = [(indent, parent) for indent, parent in indents if indent < depth][: limits.NESTING]
            if not value and " " not in name:
                indents.append((depth, name))
            elif value and len(value) < 400 and value.count(" ") < 8:
                value = re.sub(r"\s*\[default: .*\]$", "", value)
                config[".".join([*(parent for _, parent in indents), name])] = _value(value)
    return dict(list(config.items())[: limits.SETTINGS_PER_RUN])


def _read_structure(message: str, brackets: list[str]) -> dict[str, Setting]:
    """`brackets` holds the names of those that are open, and carries over to the next line."""
    found: dict[str, Setting] = {}
    for token in _TOKEN.finditer(message):
        name = token["quoted"] or token["bare"]
        if token["close"]:
            del brackets[-1:]
        elif token["open"] or token["opens"]:
            if len(brackets) >= limits.NESTING:
                break
            # The outermost bracket is the config itself, whatever it is called.
            brackets.append(
                name if name and (brackets or token["quoted"] or token["opens"] == "dict(") else ""
            )
        else:
            found[".".join([*filter(None, brackets), name])] = _value(token["value"])
    if all(key in found for key in _KEY_AND_VALUE):
        return {} if found["value"] is None else {str(found["key"]): found["value"]}
    return found


def _value(written: str) -> Setting:
    text = written[1:-1] if len(written) > 1 and written[0] == written[-1] in "'\"" else written
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _NUMBER.fullmatch(text) or ("," in text and text != written):
        return text
    digits = text.replace(",", "")
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
