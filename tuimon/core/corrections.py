"""Records, undoes and stores the corrections that a user makes to how runs are read.

A `Run` says what can be corrected:

    run.doubts    the readings that were close calls, each with its runner-up and reasons
    run.numbers   every number on offer; `name` refers to it here, and `shown_as` is its series, if it has one
    run.breaks    the places where its count does not simply rise, by kind; see `breaks_in_file`

Each of these calls saves at once, and returns the function to pass to `Monitor.change_settings`:

    record(run, "loss", number.name)                make it the main loss
    record(run, "add_to_loss", number.name)         its points belong to the main loss too
    record(run, "step", number.name)                make it the step; needs `number.can_be_step`
    record(run, "split", number.name, to="val")     change its split
    record(run, "rename", number.name, to="nll")    name it, and show it
    record(run, "hide", number.name)
    record(run, "show", number.name)
    record(run, "split_runs", offset=offset)        a new run begins at this entry of `Series.offset`
    record(run, "join_runs")                        this run carries on the one before it in its file
    record(run, "split_breaks", breaks.kind)        a run begins at every break of that kind in its file
    record(run, "join_breaks", breaks.kind)         none does
    record(run, "start_runs", offer.line, to=offer.condition)
                                                    runs begin there and nowhere else; see `engine.run_starts`
    undo(run)                                       take back the last of `corrections_of(run)`

They raise CorrectionError, whose message is for the user, and may wait for the disk.

A correction of a number is stored under `Run.format_key`, and so holds for every log of that format. One of
runs is stored under `Run.file_key`, which only runs from a text log have. A format's key depends on how its
line is read, so a correction also holds the key of the line's words, from `text_keys`.

They are kept in `corrections.jsonl`, oldest first; see `store.user_records`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, get_args

from tuimon.core.model import BREAK_WORDS, OfferedBreaks, OfferedNumber, Run, Split
from tuimon.core.settings import BREAK_ACTIONS, RUN_ACTIONS, Action, Correction, Settings
from tuimon.core.store.user_records import StoreError, UserRecords
from tuimon.core.text_keys import is_named_in, key_of_text

VERSION = 1

SettingsChange = Callable[[Settings], Settings]


class CorrectionError(Exception):
    """A correction does not fit its run, or cannot be saved. The message is for the user."""


class StoredCorrections(NamedTuple):
    corrections: tuple[Correction, ...]
    # What is wrong with the store, in sentences for the user.
    problems: tuple[str, ...] = ()


def record(
    run: Run, action: Action, name: str = "", *, to: str = "", offset: int | None = None
) -> SettingsChange:
    """Save one correction. The module's docstring lists the arguments of each action."""
    if action in RUN_ACTIONS:
        correction = _correction_of_runs(run, action, offset)
    elif action in BREAK_ACTIONS or action == "start_runs":
        correction = _correction_of_breaks(run, action, name, to)
    else:
        correction = _correction_of_number(run, action, name, to)
    return _change_store(lambda stored: [*stored, correction])


def undo(run: Run) -> SettingsChange:
    """Take back the latest correction that applies to this run, whichever tuimon made it."""

    def without_latest(stored: Sequence[Correction]) -> list[Correction]:
        own = [index for index, each in enumerate(stored) if each.key in (run.format_key, run.file_key)]
        if not own:
            raise CorrectionError("this run has no correction to undo")
        return [each for index, each in enumerate(stored) if index != own[-1]]

    return _change_store(without_latest)


def corrections_of(run: Run) -> list[Correction]:
    """The stored corrections that apply to this run, oldest first."""
    return [each for each in load().corrections if each.key in (run.format_key, run.file_key)]


def breaks_in_file(run: Run, runs: Iterable[Run]) -> tuple[OfferedBreaks, ...]:
    """The breaks of all of `runs` that share this run's text log, in the order of their first lines."""
    in_file = [each for each in runs if each.file_key == run.file_key]
    own = (each for other in in_file for each in other.breaks)
    totals: dict[object, OfferedBreaks] = {}
    for each in sorted(own, key=lambda each: each.line):
        first = totals.get((each.kind, each.begins_run))
        totals[each.kind, each.begins_run] = replace(first, count=first.count + each.count) if first else each
    offers = list(totals.values())
    later = sorted(each.first_line or 1 for each in in_file if each.file_key and each.series)[1:]
    if later and not any(each.begins_run and each.count == len(later) for each in offers):
        offers.append(OfferedBreaks(kind="any", begins_run=True, count=len(later), line=later[0]))
    return tuple(offers)


def load() -> StoredCorrections:
    """Never raises. A damaged file is copied aside and its sound lines are kept."""
    return StoredCorrections(*_STORE.load())


def _correction_of_number(run: Run, action: Action, name: str, to: str) -> Correction:
    number = next((each for each in run.numbers if each.name == name), None)
    if number is None or run.format_key is None:
        raise CorrectionError(f"this run has no number called {name!r}")
    if action == "step" and not number.can_be_step:
        raise CorrectionError(f"{name!r} does not count upwards in a text log, so it cannot be the step")
    if action == "add_to_loss":
        _check_addition(run, number)
    correction = Correction(run.format_key, action, name, to.strip(), text_key=_text_key(run, number))
    if not _is_sound(correction):
        raise CorrectionError("a split is train, val or test" if action == "split" else "a name is needed")
    return correction


def _text_key(run: Run, corrected: OfferedNumber) -> str:
    """That of the main curve's line, if the line itself names that."""
    main = next((each for each in run.series if each.role == "loss"), next(iter(run.series), None))
    number = next((each for each in run.numbers if main and each.shown_as == main.name), corrected)
    return key_of_text(number.sample) if is_named_in(number.name, number.sample) else ""


def _check_addition(run: Run, number: OfferedNumber) -> None:
    losses = {each.name for each in run.series if each.role == "loss"}
    samples = {each.sample for each in run.numbers if each.shown_as in losses and each.split == "train"}
    if run.file_key is None or not samples:
        raise CorrectionError("only the loss of a text log can be added to")
    if number.sample in samples:
        raise CorrectionError(f"{number.name!r} stands on the loss's own line")


def _correction_of_breaks(run: Run, action: Action, kind: str, to: str) -> Correction:
    if run.file_key is None:
        raise CorrectionError("only runs with points in a text log can be split or joined")
    correction = Correction(run.file_key, action, kind, to)
    if not _is_sound(correction):
        raise CorrectionError(f"{kind!r} is no kind of break that can be read so")
    return correction


def _correction_of_runs(run: Run, action: Action, offset: int | None) -> Correction:
    starts = [int(each.offset[0]) for each in run.series if each.offset is not None and len(each)]
    if run.file_key is None or not starts:
        raise CorrectionError("only runs with points in a text log can be split or joined")
    if action == "join_runs":
        if (run.first_line or 1) == 1:
            raise CorrectionError("no run comes before this one in its file")
        return Correction(run.file_key, action, offset=min(starts))
    if offset is None or offset <= min(starts):
        raise CorrectionError("a run can be split only after its first point")
    return Correction(run.file_key, action, offset=int(offset))


def _is_sound(correction: Correction) -> bool:
    texts = (correction.key, correction.name, correction.to, correction.text_key)
    if not all(isinstance(text, str) for text in texts) or type(correction.offset) is not int:
        return False
    if correction.action == "split":
        return correction.to in get_args(Split)
    if correction.action in BREAK_ACTIONS:
        splits_everywhere = correction.action == "split_breaks" and correction.name == "any"
        return correction.name in BREAK_WORDS and not splits_everywhere
    if correction.action == "start_runs":
        return bool(correction.name.strip() and correction.to)
    if correction.action == "rename":
        return bool(correction.to)
    return correction.action in get_args(Action)


def _parse(fields: dict[str, Any]) -> Correction:
    correction = Correction(**fields)
    if not _is_sound(correction):
        raise ValueError("not a correction")
    return correction


_STORE = UserRecords("corrections.jsonl", VERSION, _parse, asdict)


def _change_store(change: Callable[[Sequence[Correction]], list[Correction]]) -> SettingsChange:
    try:
        corrections = _STORE.change(change)
    except StoreError as error:
        raise CorrectionError(str(error)) from None
    return lambda settings: replace(settings, corrections=corrections)
