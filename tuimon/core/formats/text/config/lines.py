"""Tells what kind of line a kept line is, and reads those that need no other line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from tuimon.core.formats.text.config.pairs import command_pairs, separated_pairs, stated_pairs
from tuimon.core.formats.text.config.values import (
    CACHED_LINES,
    Pairs,
    is_likely,
    keyed,
    may_be_setting,
    typed,
)
from tuimon.core.formats.text.messages import without_prefixes
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import hyperparameters, phrases

# Most lines of a dump, which need nothing more.
_PLAIN = lazy_pattern(
    r"""( *)(?:([a-z_]\w*|[A-Z][A-Z_\d]+)(?: ?: +| ?= ?| \.{3,} )|["'](\w+)["']: )"""
    r"""([\w.+/-]+|"[^"]*"|'[^']*')(,?)"""
)
# What may stand between a logger's prefix and a name: tags, a place in the source, bullets and drawings.
_OPENING = lazy_pattern(
    r"""(?:(?:[\w.]+\ +)?\[(?P<tag>[^\[\]'",=]{1,40})\]:?\ ?|<\w+>\ |\([^()]{0,80}pid=[^()]{1,40}\)[ ]
        |INFO:+(?=\w)|Config\ param\ (?=\w+:)
        |\w+(?:\.\w+)*:\ *\d+(?::|\ >>)\ (?=\D)|\w+\.[\w.]+:\d+\ (?=[A-Za-z]))*
    (?P<indent>(?:\(\d+\):|\d\d?[.)]\ |O\^O|export\ |-{3,}|--(?![a-zA-Z])|-(?![-a-zA-Z])
        |"-_+-"|\(\(=+\)\)|\\_/|[^\w'"{}()\[\]|│┃║-])*)""",
    re.VERBOSE,
)
# And after a value: a comment, a default, a timestamp, a place in the source, or a rule.
_CLOSING = lazy_pattern(
    r"\s(?:#\s.*|\[default: .*\]|\[[\d/: -]{12,}\]|\\|\(?(?:\d+:)?\w+\.py:\d+\)?|[+~]{3,})$"
    r"|(?<![-=*#<])[-=*#<]{3,}$|(?:\.\.\.|…)$"
)
_BAR_CHARACTERS = "|│┃║"
_BARS = lazy_pattern(f"[{_BAR_CHARACTERS}]")
_SOURCE = lazy_pattern(r"(?:def|if|elif|for|while|with) .*[(.=_].*:$|(?:else|try|except.*):$|def \w+\(")
_CODE_OR_LAYER = lazy_pattern(
    r"(?:return|assert|raise|import|print|const|var|usage:) |@|<tf\."
    r"|(?:[\w., ]+ = )?(?!e?dict|namespace)(?:[a-z_]\w*|\w+\.[\w.]+)\("
    r"|(?:\([\w-]+\): )?(?:\d+ x )?(?:Linear|Conv\w*|\w*Norm\w*|\w*Pool\w*|Dropout\w*|\w*Tensor|Embedding)"
    r"(?:\(|: \d+-\d)"
    r"|[-\d\[][-+\d.e,\s\[\]]*\], (?:device|dtype|grad_fn|shape)=[^:]*(?::\d')?[^:]*$"
)
_COMPILER = lazy_pattern(r" -(?:W[a-z-]+=|D[A-Z_]{4}|gencode|isystem)")
_COMMAND = lazy_pattern(r"(?:^|[\s'\"])--[a-zA-Z][\w.-]*(?:[\s=]|', )|\.py +(?:-[a-z]|[\w.+]+=)|\['[\w.+]+=")
_STRUCTURE = lazy_pattern(r"""^['"})]|(?<!\$)\{|\w ?\($|[:=] ?\[$|\w\(\w+=|\('\w+', """)
_MESSAGE_OF_PROTOBUF = lazy_pattern(r"([a-z_]\w*) \{")
# Only a wide gap or a dash shows where a name of several words ends.
_BARE = lazy_pattern(
    r"([A-Za-z][\w.]*(?:(?: [A-Za-z]+){1,3}(?=  |\t| -))?),?\s+(?:-+ +|is )?([^\s:=]+|[(\[][^()]*[)\]])"
)
_ENCLOSED_NAME = lazy_pattern(r"""[\[<"']([A-Za-z][\w .]{0,40})[\]>"'](?: ?= ?|(?<=[\]>]):? +)(\S+)""")
# What is left of a prefix that no pattern knows: a logger's name between bars or dashes, or a clock.
_REST_OF_PREFIX = lazy_pattern(
    r"\|?([\w.:]+)(?:\|| [-|] )(?= *[^\d\s].*[:=| ])|\([\w.]+:\d+\) |\d+[-_.]\d[\w.:-]* (?:\d+ )?"
)
# A line that tells how far the training or a bar has come.
_COUNT = r"(?i:(?:train )?(?:epoch(?:es)?|step|iter\w*))[\s:=#\[]*(?:0*[01]\b(?!\.)|\d+ ?/)"
_POSITION, _LATER_POSITION = lazy_pattern(_COUNT), lazy_pattern(rf"[\[|] ?{_COUNT}|%\||it/s")
# A line of a listing of a model's weights, of which there can be thousands.
_WEIGHTS = lazy_pattern(r"\.(?:Size\(|(?:weight|bias|running_mean|running_var)\b)")
_COUNTERS = ("epoch", "step", "iter", "iteration", "layer", "round")
# A warning quotes one line of source, and no block follows it.
_DEPTH_IN_A_WARNING = 2
_HARMLESS_EVENTS = ("start", "resume", "checkpoint")
# A message this long is a dump of settings even if it has the words of an error.
_DUMP_CHARS = 400
# Some scripts log everything as a warning, and a true one is longer than this.
_SHORT_CHARS = 40
_PAIR_PUNCTUATION = len(": , ")
# Bounds the work on a long line that is no structure.
_MAX_CHARS_OF_PAIRS = 20_000

Kind = Literal[
    # Settings with separators, and a lone `name value` whose name says little.
    "pairs",
    "bare",
    # A table's row.
    "row",
    # Part of a structure that may span lines, and the opening of a protobuf message.
    "structure",
    "message",
    # These two hold the lines that are indented under them: settings, or source code.
    "section",
    "source",
]


class ConfigLine(NamedTuple):
    kind: Kind
    depth: int = 0
    # The text of a structure or a row, or the name of a section or a message.
    text: str = ""
    pairs: Sequence[tuple[str, str]] = ()
    title: str = ""
    # What it says in a sentence, which counts only if nothing else gives that setting.
    stated: Sequence[tuple[str, str]] = ()
    # It goes on with an open bracket even if it is not indented.
    continues: bool = False


@lru_cache(maxsize=CACHED_LINES)
def read_line(text: str) -> ConfigLine | None:
    """None if the line holds nothing."""
    if plain := _PLAIN.fullmatch(text):
        return _plain_line(len(plain[1]), plain.groups(), "")
    if (
        len(text) < _DUMP_CHARS
        and _WEIGHTS.search(text)
        and "{" not in text
        and not hyperparameters.is_fixed_named_in(text.lower())
    ):
        return None
    return _read_message(*next(without_prefixes(text)))


@lru_cache(maxsize=CACHED_LINES)
def _read_message(message: str, level: str | None, has_timestamp: bool) -> ConfigLine | None:
    if has_timestamp or message[:1].isdigit():
        message = _without_rest_of_prefix(message)
    if (enclosed := _ENCLOSED_NAME.fullmatch(message.strip())) and is_likely(enclosed[1], ""):
        message = f"{enclosed[1]}: {enclosed[2]}"
    opening = _OPENING.match(message)
    if not (opening and (body := message[opening.end() :].rstrip())):
        return None
    depth, tag = len(opening["indent"]), opening["tag"] or ""
    if (plain := _PLAIN.fullmatch(body)) and level != "error":
        return _plain_line(depth, plain.groups(), tag)
    if _SOURCE.match(body[:_DUMP_CHARS]):
        return None if depth == _DEPTH_IN_A_WARNING else ConfigLine("source", depth)
    if _CODE_OR_LAYER.match(body[:_DUMP_CHARS]) or _COMPILER.search(body):
        return None
    if protobuf := _MESSAGE_OF_PROTOBUF.fullmatch(body):
        return ConfigLine("message", depth, protobuf[1])
    if body[0] in "'\"{}])" and not _COMMAND.search(body[:80]):
        return ConfigLine("structure", depth, body, continues=body[0] != "{")
    if len(message) >= _DUMP_CHARS or "{" in body:
        return _read_body(depth, body, tag)
    if _POSITION.match(body) or _LATER_POSITION.search(message):
        return None
    line = _read_body(depth, body, tag)
    if line is None or not (line.pairs or line.stated or line.text):
        return line
    event = phrases.classify(message, None if level == "warning" and len(body) < _SHORT_CHARS else level)
    return None if event and event[0] not in _HARMLESS_EVENTS else line


def row_pairs(row: str, above: str) -> Pairs:
    """The settings in a row: a name beside its value, or values under the names in the row above."""
    cells, titles = _cells(row), _cells(above)
    is_under_names = sum(map(hyperparameters.is_usual, titles)) > 1 and all(
        title[:1].isalpha() for title in titles
    )
    if len(cells) == len(titles) > 2 and is_under_names:
        pairs = list(zip(titles, cells, strict=True))
    elif ":" in cells[0] or "=" in cells[0]:
        pairs = separated_pairs(" | ".join(cells))[1]
    elif len(cells) == 2 or (
        len(cells) > 2 and hyperparameters.is_usual(cells[0]) and cells[1][:1].isdigit()
    ):
        pairs = [] if cells[1].lower().startswith("value") else [(cells[0], cells[1])]
    else:
        pairs = []
    return [(name, value) for name, value in pairs if name[:1].isalpha() and may_be_setting(name, value)]


def _plain_line(depth: int, parts: Sequence[str], tag: str) -> ConfigLine | None:
    _, bare, quoted, value, comma = parts
    if bare and (_POSITION.match(f"{bare}={value}") and not (comma or depth)):
        return None
    name = bare or quoted
    pairs = [(name, value)] if may_be_setting(name, value) else []
    return ConfigLine("pairs", depth, pairs=pairs, title=tag, continues=bool(comma or quoted))


def _read_body(depth: int, body: str, tag: str) -> ConfigLine | None:
    if "Namespace(" not in body and "': " not in body and _COMMAND.search(body):
        return ConfigLine("pairs", depth, pairs=command_pairs(body), title="command")
    if body[0] in _BAR_CHARACTERS:
        return ConfigLine("row", depth, body)
    if _STRUCTURE.search(body):
        return ConfigLine("structure", depth, body, continues=body.endswith(",") and "(" not in body[:20])
    body = _CLOSING.sub("", body[:_MAX_CHARS_OF_PAIRS].partition("tensor(")[0]).rstrip()
    title, pairs = separated_pairs(body)
    pairs = keyed(pairs)
    if not pairs and len(_cells(body)) == 2:
        return ConfigLine("row", depth, body)
    if not pairs and (bare := _BARE.fullmatch(body)) and (line := _bare_line(depth, bare)):
        return line
    if len(pairs) == 1 and not pairs[0][1]:
        name = pairs[0][0]
        # A heading in words has no part in the names under it.
        return None if " " in name or hyperparameters.is_speaker(name) else ConfigLine("section", depth, name)
    return ConfigLine(
        "pairs",
        depth,
        pairs=[(name, value) for name, value in pairs if may_be_setting(name, value)],
        title=title or tag,
        stated=stated_pairs(body) if _may_state(body, pairs) else (),
        continues=body.endswith(","),
    )


def _may_state(body: str, pairs: Pairs) -> bool:
    """Whether words are left beside the pairs, and name a usual setting."""
    unread = len(body) - sum(len(name) + len(value) + _PAIR_PUNCTUATION for name, value in pairs)
    is_read = unread <= 0 and not any(" " in value for _, value in pairs)
    return not is_read and hyperparameters.is_stated_in(body[:_DUMP_CHARS].lower())


def _bare_line(depth: int, bare: re.Match[str]) -> ConfigLine | None:
    name, value = bare.groups()
    if not may_be_setting(name, value):
        return None
    is_aligned = bare.start(2) - bare.end(1) > 1 or "\t" in bare[0]
    is_no_prose = is_aligned or value[-1].isdigit() or not name.isalpha() or isinstance(typed(value), bool)
    if is_no_prose and is_likely(name, value) and name.lower() not in _COUNTERS:
        return ConfigLine("pairs", depth, pairs=[(name, value)])
    return ConfigLine("bare", depth, pairs=[(name, value)]) if is_no_prose or name.islower() else None


def _without_rest_of_prefix(message: str) -> str:
    while (rest := _REST_OF_PREFIX.match(message)) and not hyperparameters.is_like_a_setting(rest[1] or ""):
        message = message[rest.end() :]
    return message


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _BARS.split(row.strip(_BAR_CHARACTERS + " "))]
