"""Learns which words of a line vary, such as a file name or an id, and blanks them before shapes are made.

Lines that differ only in such words then share one template, as lines that differ only in numbers do. A rule
is a regular expression whose groups are blanked. Blanking moves no byte, so the original text of a record
stands at the same place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.schema import TableSchema
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import model_text, names, phrases

# A word varies once so many lines are alike but for it. Fewer may be a list of tasks or of parts of a loss.
LINES_COMPARED = 24
# Each rule costs a pass over the text. Lines with points and lines with events may each have so many.
_MAX_RULES = 24
_MAX_LINE_BYTES = 2000
_ANCHOR_WORDS = 3
_WORD = rb"""[^\s=,"'()\[\]{}|;:]+"""
_WORDS = lazy_pattern(b"(%s)" % _WORD)
_NUMBER = lazy_pattern(rb"(?i)[-+]?(?:[\d./<]+(?:e[-+]?\d+)?(?:%|[a-z/]{1,4})?|nan|inf)")
_DIGITS = lazy_pattern(rb"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_LETTER = lazy_pattern(rb"[A-Za-z\x80-\xff]")
_EXTENSION = lazy_pattern(rb"\.[A-Za-z][A-Za-z0-9]{0,11}\Z")
# Words that are plainly an id or the name of a data file need no second line.
_IDENTIFIER = lazy_pattern(
    rb"(?i)(?=.*[a-df])(?=.*\d)(?:[0-9a-f]{8,}|[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4})"
    rb"|.+\.(?:wav|flac|mp[34]|ogg|jpe?g|png|tiff?|webp|dcm|nii|gz|zst|tar|parquet|arrow|jsonl|np[yz]|tfrecord)"
)
_IDENTIFIER_KEY = lazy_pattern(
    rb"(?i)(?:\w*_)?(?:id|u?uid|hash|file|filename|path|shard|sample|doc|image|img|video|clip|utt|request|episode)"
)
_QUOTED_FIELD = lazy_pattern(rb"""(?i)\b(?:%s)s?["']? ?[:=] ?\[?(["'])""" % model_text.FIELDS.encode())


class WordRule(NamedTuple):
    pattern: bytes
    # In a line that tells of an event, a file's extension can say which: a checkpoint or a picture.
    keeps_extension: bool

    def apply(self, text: bytes) -> bytes:
        return re.sub(self.pattern, self._blank, text)

    def _blank(self, found: re.Match[bytes]) -> bytes:
        text, start = found[0], found.start()
        for group, word in enumerate(found.groups(), 1):
            if word and not _has_meaning(word):
                extension = _EXTENSION.search(word, 1) if self.keeps_extension else None
                blank = b"*" + extension[0] if extension else b"*"
                at = found.start(group) - start
                text = text[:at] + blank.ljust(len(word)) + text[at + len(word) :]
        return text


@saved_type
class SavedVaryingWords(NamedTuple):
    rules: list[tuple[bytes, bool]]
    alike: dict[int, tuple[bytes, ...]]
    has_misnamed_points: bool


class VaryingWords:
    def __init__(self) -> None:
        self.rules: list[WordRule] = []
        # Lines of different shapes that read the same way, by a checksum of that reading.
        self._alike: dict[int, tuple[bytes, ...]] = {}
        # True if, before a word was known to vary, it was taken for part of a name.
        self.has_misnamed_points = False

    def save(self) -> SavedVaryingWords:
        rules = [(pattern, keeps_extension) for pattern, keeps_extension in self.rules]
        return SavedVaryingWords(rules, dict(self._alike), self.has_misnamed_points)

    def restore(self, saved: SavedVaryingWords) -> None:
        self.rules = [WordRule(*rule) for rule in saved.rules]
        self._alike = dict(saved.alike)
        self.has_misnamed_points = saved.has_misnamed_points

    def blank(self, text: bytes) -> bytes:
        for rule in self.rules:
            text = rule.apply(text)
        return text

    def learn(self, line: bytes, found: Interpretation, interpret: Callable[[bytes], Interpretation]) -> bool:
        """Take note of a line of a new shape. True if that gave a new rule, which changes the line."""
        if (found.mappings or found.is_event) and self._learn_quoted_field(line):
            return True
        has_point = found.has_metrics and (found.has_counter or _has_loss(found))
        if not (has_point or found.is_event):
            return False
        if sum(rule.keeps_extension != has_point for rule in self.rules) >= _MAX_RULES:
            return False
        parts = _WORDS.split(line.rstrip(b" ")) if len(line) <= _MAX_LINE_BYTES else []
        at_first_sight = _identifiers(parts) if has_point else None
        if not (pattern := at_first_sight or (parts and self._compare(line, parts, found))):
            return False
        rule = WordRule(pattern, keeps_extension=not has_point)
        blanked = rule.apply(line)
        if rule in self.rules or blanked == line or not _loses_nothing(found, after := interpret(blanked)):
            return False
        self.rules.append(rule)
        self.has_misnamed_points |= has_point and not at_first_sight and _schemas(found) != _schemas(after)
        return True

    def _learn_quoted_field(self, line: bytes) -> bool:
        """The text of a field such as `"completion": "..."` is a model's, whatever it seems to hold."""
        for field in _QUOTED_FIELD.finditer(line):
            pattern = re.escape(field[0]) + rb"((?:[^%s\\\n]|\\.)*)" % field[1]
            rule = WordRule(pattern, keeps_extension=False)
            if len(self.rules) < 2 * _MAX_RULES and rule not in self.rules and rule.apply(line) != line:
                self.rules.append(rule)
                return True
        return False

    def _compare(self, line: bytes, parts: list[bytes], found: Interpretation) -> bytes | None:
        """A pattern for the words in which the line differs from the earlier ones that are like it."""
        if found.is_row or (found.is_setting and not found.is_event and not found.has_counter):
            return None
        reading = repr([found.is_event, *(_outline(mapping.schema) for mapping in found.mappings)])
        separators = b"\n".join(parts[::2]).replace(b" ", b"")
        key = crc32(reading.encode() + separators)
        alike = self._alike[key] = (*self._alike.get(key, ()), line)
        if len(alike) < LINES_COMPARED:
            return None
        del self._alike[key]
        rows = [[_DIGITS.sub(b"0", word) for word in _WORDS.findall(each)] for each in alike]
        columns = list(zip(*rows, strict=False))
        own = parts[1::2]
        varying = [at for at, column in enumerate(columns) if 2 * len(set(column)) > len(alike)]
        fixed = [at for at, column in enumerate(columns) if len(set(column)) == 1 and _is_anchor(own[at])]
        return _pattern(parts, varying, fixed) if varying and len(fixed) >= len(varying) else None


def _identifiers(parts: list[bytes]) -> bytes | None:
    words = parts[1::2]
    varying = [at for at in range(len(words)) if _is_identifier(parts, 2 * at + 1)]
    if not varying:
        return None
    return _pattern(
        parts, varying, [at for at, word in enumerate(words) if at not in varying and _is_anchor(word)]
    )


def _is_identifier(parts: list[bytes], at: int) -> bool:
    """Whether a word looks like an id, or is the value in `file=...` or the like."""
    if parts[at].startswith(b"*"):
        return False
    is_value = at > 1 and parts[at - 1] == b"=" and _IDENTIFIER_KEY.fullmatch(parts[at - 2])
    return bool(is_value or _IDENTIFIER.fullmatch(parts[at])) and not _has_meaning(parts[at])


def _pattern(parts: list[bytes], varying: Sequence[int], fixed: Sequence[int]) -> bytes:
    """Matches from a few fixed words before the varying ones to the first fixed word after them.

    `parts` are a line's separators and words in turn. `varying` and `fixed` count only the words.
    """
    before = [at for at in fixed if at < varying[0]][-_ANCHOR_WORDS:]
    after = [at for at in fixed if at > varying[-1]]
    start = 2 * before[0] + 1 if before else 0
    end = 2 * after[0] + 2 if after else len(parts)
    pieces = [] if before else [rb"(?m)^"]
    for index in range(start, end):
        at, is_word = divmod(index, 2)
        if not is_word:
            pieces.append(b" +".join(map(re.escape, re.split(b" +", parts[index]))))
        elif at in varying:
            pieces.append(b"(%s)" % _WORD)
        else:
            pieces.append(re.escape(parts[index]) if at in fixed else _WORD)
    return b"".join(pieces) + (b"" if after else rb"(?= *(?:\n|\Z))")


def _is_anchor(word: bytes) -> bool:
    return bool(re.fullmatch(rb"[A-Za-z_\x80-\xff][A-Za-z_./\x80-\xff-]*", word)) and not _NUMBER.fullmatch(
        word
    )


def _has_meaning(word: bytes) -> bool:
    """Whether the word is a number, a part of a bar or one of the vocabulary, which no rule may blank."""
    if _NUMBER.fullmatch(word) or not _LETTER.search(word):
        return True
    return word.isalpha() and _is_in_vocabulary(word.decode().lower())


@lru_cache(maxsize=1024)
def _is_in_vocabulary(word: str) -> bool:
    return (
        word in names.SPLITS
        or word in names.KNOWN
        or word.startswith(phrases.STEMS)
        or word.endswith("error")
    )


def _outline(schema: TableSchema) -> object:
    """What lines must agree on to be compared. On a training line, a varying word can fall into a name."""
    if "step" in schema.coordinates and any(metric.loss_rank is not None for metric in schema.metrics):
        return schema.coordinates, [(each.name.rpartition(" ")[2], each.split) for each in schema.metrics]
    return schema.coordinates, schema.leading_words, [(each.name, each.split) for each in schema.metrics]


def _schemas(found: Interpretation) -> list[TableSchema]:
    return [mapping.schema for mapping in found.mappings]


def _has_loss(found: Interpretation) -> bool:
    return any(metric.loss_rank is not None for each in found.mappings for metric in each.schema.metrics)


def _loses_nothing(before: Interpretation, after: Interpretation) -> bool:
    if before.has_metrics:
        return after.has_metrics and after.has_counter >= before.has_counter
    return after.is_event
