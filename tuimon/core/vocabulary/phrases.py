"""Classifies log lines by their wording. The patterns are in `troubles` and `routine`."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from tuimon.core.draft import NoteKind
from tuimon.core.model import Cause
from tuimon.core.patterns import PatternSet
from tuimon.core.vocabulary import routine, troubles

Meaning = tuple[NoteKind, Cause | None]

# Every line that `classify` recognises by its wording holds one of these, once it is in lower case and has
# lost its spaces. Each has at least four bytes.
_TROUBLE_STEMS, _SAVE_STEMS = troubles.STEMS.split(), routine.SAVE_STEMS.split()
_ROUTINE_STEMS = _SAVE_STEMS + routine.STEMS.split()
STEMS: tuple[str, ...] = (*_TROUBLE_STEMS, *_ROUTINE_STEMS)

_WARNINGS, _ERRORS = ("warning", "warn"), ("error", "critical", "fatal")
TROUBLE_LEVELS = _WARNINGS + _ERRORS
# Errors that explain a death only if no training follows them.
_SUSPECTS: tuple[tuple[str, Cause], ...] = (
    (troubles.BAD_LOSS, "nan"),
    (troubles.MEMORY_PEAK, "oom"),
    (troubles.CAUGHT, "exception"),
)
# Past this length a line is a dump, though an error may still be glued to either end of it.
_LONGEST = 600
# Of those, so many are taken from its start, and the rest from its end.
_HEAD_CHARS = 400
_LONG_NUMBER = re.compile(r"\d\d+")


def classify(message: str, level: str | None = None) -> Meaning | None:
    """What a line tells of, given its text without the logging prefix and the prefix's level.

    A traceback or an exception has no cause if it is logged as a warning. An error that may be fatal has.
    """
    text = _normalised(message)
    if text.endswith("^c"):
        # The terminal's echo is all that Ctrl-C leaves of a program with no traceback.
        return "fatal", "interrupted"
    if level not in TROUBLE_LEVELS and not _may_be_trouble(text):
        kind = _routine(text)
        return (kind, None) if kind and not _is_setting(text) else None
    if _pattern(troubles.EXCEPTION).match(message[:_HEAD_CHARS].strip()) and "traceback (most" not in text:
        return "exception", None if level in _WARNINGS else cause_of_exception(text)
    return _classify_trouble(text, level)


def cause_of_exception(message: str) -> Cause:
    """The cause that the last line of a traceback gives."""
    text = _normalised(message)
    return _cause(text) or ("nan" if _matches(troubles.ABOUT_NAN, text) else "exception")


@lru_cache(maxsize=1024)
def is_closing(message: str) -> bool:
    """Whether the line says in so many words that the training is over."""
    text = _normalised(message)
    if _matches(routine.TRAINER_SUMMARY, text):
        return not _matches(routine.TRAINER_ENTRY, text)
    if _matches(routine.CLOSING, text):
        return not _matches(routine.ROUND, text) or _matches(routine.RESULT, text)
    return _matches(routine.EARLY_STOP, text, unless=routine.NO_STOP) or _matches(routine.RECAP, text)


@lru_cache(maxsize=1024)
def is_loose_closing(message: str) -> bool:
    return _matches(routine.LOOSE_CLOSING, _normalised(message), unless=routine.ROUND)


@lru_cache(maxsize=1024)
def is_echo(message: str) -> bool:
    """Whether the line is how a launcher or a peer reports a death that happened elsewhere."""
    return _matches(troubles.ECHO, _normalised(message)) or is_lost_connection(message)


def is_plain_start(message: str) -> bool:
    return _matches(routine.PLAIN_START, _normalised(message))


def is_early_stop(message: str) -> bool:
    return _matches(routine.EARLY_STOP, _normalised(message), unless=routine.NO_STOP)


def is_deletion(message: str) -> bool:
    """Whether a line about a checkpoint tells of its deletion, and not of a save."""
    return _is_deletion(_normalised(message))


def is_save_in_progress(message: str) -> bool:
    """Whether a line about a save announces it, rather than reporting that it is done."""
    return _matches(routine.SAVE_BEGINS, _normalised(message), unless=routine.SAVE_DONE)


@lru_cache(maxsize=1024)
def is_lost_connection(message: str) -> bool:
    """Whether the error only says that a peer or a pipe has gone."""
    return _matches(troubles.LOST_CONNECTION, _normalised(message))


def is_sigkill(message: str) -> bool:
    return _matches(troubles.SIGKILL, _normalised(message))


def is_crash(message: str) -> bool:
    """Whether a process died of a fault of its own, such as a segmentation fault."""
    return _matches(troubles.CRASH, _normalised(message))


def _is_save(text: str) -> bool:
    if not _has_stem(text, _SAVE_STEMS):
        return False
    # Imported on first use: start-up does not pay for the grammar.
    from tuimon.core.vocabulary.save_sentences import tells_of_save

    return tells_of_save(text)


def _is_setting(text: str) -> bool:
    return _matches(routine.SETTING, text, unless=routine.NO_SETTING)


def _is_deletion(text: str) -> bool:
    return ("delet" in text or "remov" in text) and _matches(routine.DELETE, text, unless=routine.NO_DELETE)


@lru_cache(maxsize=256)
def _classify_trouble(text: str, level: str | None) -> Meaning | None:
    is_warning = level in _WARNINGS or _matches(troubles.WARNING, text)
    if "traceback (most recent call last)" in text:
        return "traceback", None if is_warning else "exception"
    if _matches(troubles.ASIDE, text):
        return "aside", None
    is_error = level in _ERRORS or _matches(troubles.ERROR, text, unless=routine.SETTING)
    if not is_warning and not is_error and _is_setting(text):
        return None
    cause = _cause(text)
    if cause and _is_fatal(text, cause, is_warning):
        return "fatal", cause
    for wordings, suspected in _SUSPECTS:
        if _matches(wordings, text, unless=troubles.ADVICE):
            return ("warning", None) if _matches(troubles.SURVIVED, text) else ("error", suspected)
    if is_error:
        return "error", None
    kind = _routine(text)
    if kind and not (is_warning and kind in ("start", "finish")):
        return kind, None
    return ("warning", None) if is_warning or (cause and _matches(troubles.SURVIVED, text)) else None


def _cause(text: str) -> Cause | None:
    return next(
        (cause for cause, signature in troubles.SIGNATURES.items() if _matches(signature, text)), None
    )


def _is_fatal(text: str, cause: Cause, is_warning: bool) -> bool:
    """Whether a signature tells of a death, rather than of a recovery or of what might happen."""
    lead_in = _pattern(troubles.SIGNATURES[cause]).split(text, maxsplit=1)[0]
    if _matches(troubles.ADVICE, lead_in) or _matches(troubles.SURVIVED, text):
        return False
    # Launchers report a signal from outside as a mere warning.
    return not is_warning or cause in ("time_limit", "preempted", "killed", "interrupted", "nan")


def _routine(text: str) -> NoteKind | None:
    # No such wording depends on a long number, so lines that differ only in those are judged once.
    return None if len(text) > _LONGEST else _routine_of_shape(_LONG_NUMBER.sub("10", text))


@lru_cache(maxsize=4096)
def _routine_of_shape(text: str) -> NoteKind | None:
    if not _has_stem(text, _ROUTINE_STEMS):
        return None
    if _matches(routine.RECAP, text):
        return "recap"
    if _is_save(text) or _is_deletion(text):
        return "checkpoint"
    if is_closing(text) or is_loose_closing(text):
        return "finish"
    if _matches(routine.RESUME, text, unless=routine.NO_RESUME):
        return "resume"
    if _matches(routine.START, text, unless=routine.ROUND):
        return "start"
    return "pause" if _matches(routine.PAUSE, text, unless=routine.NO_PAUSE) else None


def _normalised(message: str) -> str:
    """The message in lower case, with the middle of a very long one cut out."""
    text = message.strip()
    return (
        text if len(text) <= _LONGEST else f"{text[:_HEAD_CHARS]} … {text[_HEAD_CHARS - _LONGEST :]}"
    ).lower()


@lru_cache(maxsize=4096)
def _may_be_trouble(text: str) -> bool:
    return _has_stem(text, _TROUBLE_STEMS)


def _has_stem(text: str, stems: list[str]) -> bool:
    return any(map(text.replace(" ", "").__contains__, stems))


def _matches(wordings: str, text: str, unless: str | None = None) -> bool:
    return _pattern_set(wordings).is_found_in(text) and not (unless and _matches(unless, text))


@cache
def _pattern_set(wordings: str) -> PatternSet:
    return PatternSet(line.strip() for line in wordings.strip().splitlines())


@cache
def _pattern(wordings: str) -> re.Pattern[str]:
    """Compiled on first use: start-up does not pay for wordings that a log never comes near."""
    return re.compile("|".join(line.strip() for line in wordings.strip().splitlines()))
