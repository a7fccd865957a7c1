"""Gives each series of a draft its role, applies the user's corrections, and puts them in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from tuimon.core.draft import Draft
from tuimon.core.model import SAMPLE_VALUES, OfferedNumber, Role, Series, Split
from tuimon.core.settings import Settings
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import names

# A series as its reader gave it: its name and its split.
_SeriesKey = tuple[str, Split]
_Choice = TypeVar("_Choice")


def assign_roles(draft: Draft, settings: Settings) -> Draft:
    """The draft as it is shown. Its `numbers` then cover all its series, and say what each is shown as."""
    settings = settings.for_format(draft.format_key)
    kept = [each for each in draft.series if not _is_hidden(each, settings.hide)]
    chosen = _chosen_loss(kept, settings.loss)
    shown = [_with_split(each, settings, chosen) for each in kept]
    loss = chosen[0] if chosen else main_loss(shown)
    with_roles = [
        replace(
            series,
            role=_role(series, loss, is_chosen=(read.name, read.split) == chosen or not chosen),
            better=_look_up(settings.better, read)
            or ("lower" if series.name == loss else names.better(series.name)),
        )
        for read, series in zip(kept, shown, strict=True)
    ]
    rewards = [series.name for series in shown if series.split == "train" and names.is_reward(series.name)]
    reward = min(rewards, key=lambda name: len(names.words(name)), default=None)
    pairs = sorted(zip(kept, with_roles, strict=True), key=lambda pair: _display_order(pair[1], reward))
    renamed = [(read, _renamed(series, read, settings)) for read, series in pairs]
    # What the user has decided is in no doubt.
    settled = {topic for topic, is_chosen in (("loss", chosen), ("split", settings.split)) if is_chosen}
    return replace(
        draft,
        series=tuple(series for _, series in renamed),
        numbers=_numbers(draft, {(read.name, read.split): series for read, series in renamed}),
        doubts=tuple(each for each in draft.doubts if each.topic not in settled),
    )


def _is_hidden(series: Series, patterns: Sequence[str]) -> bool:
    spellings = names.spellings(series.name, series.split)
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in spellings)


def _look_up(choices: Mapping[str, _Choice], series: Series) -> _Choice | None:
    spellings = names.spellings(series.name, series.split) if choices else ()
    return next((choices[name] for name in spellings if name in choices), None)


def _chosen_loss(series: Sequence[Series], name: str | None) -> _SeriesKey | None:
    """The series that the user calls the loss. Of two with that name, the training's."""
    named = [each for each in series if name and name in names.spellings(each.name, each.split)]
    chosen = min(named, key=lambda each: each.split != "train", default=None)
    return None if chosen is None else (chosen.name, chosen.split)


def _with_split(series: Series, settings: Settings, loss: _SeriesKey | None) -> Series:
    split = _look_up(settings.split, series) or ("train" if (series.name, series.split) == loss else None)
    return replace(series, split=split) if split else series


def _renamed(series: Series, read: Series, settings: Settings) -> Series:
    name = _look_up(settings.rename, read)
    # A number that is renamed to what it is already called is only shown.
    return (
        series if name in (None, *names.spellings(read.name, read.split)) else replace(series, name=str(name))
    )


def _numbers(draft: Draft, shown: Mapping[_SeriesKey, Series]) -> tuple[OfferedNumber, ...]:
    """The reader's offers and one for each other series, each under a name that no other has."""
    offers: dict[_SeriesKey, OfferedNumber] = {}
    for offer in sorted(draft.numbers, key=lambda each: bool(each.why_hidden)):
        offers.setdefault((offer.name, offer.split), offer)
    for series in draft.series:
        key = (series.name, series.split)
        if key not in offers or offers[key].why_hidden:
            values = tuple(series.value[:SAMPLE_VALUES].tolist())
            offers[key] = OfferedNumber(name=series.name, split=series.split, values=values)
    uses = Counter(name for name, _ in offers)
    numbers = []
    for (name, split), offer in offers.items():
        own_name = name if uses[name] == 1 else names.spellings(name, split)[0]
        if (name, split) in shown:
            series = shown[name, split]
            numbers.append(replace(offer, name=own_name, split=series.split, shown_as=series.name))
        else:
            numbers.append(replace(offer, name=own_name, why_hidden=offer.why_hidden or "you have hidden it"))
    return tuple(numbers)


def main_loss(series: Sequence[Series]) -> str | None:
    """The name of the objective: the one that its reader marked, else the surest name, else the longest."""
    ranked = []
    for index, each in enumerate(series):
        rank = -1 if each.role == "loss" else names.loss_rank(each.name)
        if each.split == "train" and rank is not None:
            ranked.append((rank, -len(each), index, each.name))
    return min(ranked)[-1] if ranked else None


def _role(series: Series, loss: str | None, *, is_chosen: bool) -> Role:
    if series.split != "train":
        return "metric"
    if series.name == loss and is_chosen:
        return "loss"
    if series.role in ("lr", "throughput"):
        return series.role
    if names.is_lr(series.name):
        return "lr"
    return "throughput" if names.is_throughput(series.name) else "metric"


def _display_order(series: Series, reward: str | None) -> int:
    if series.name == reward:
        return 0
    if series.role == "loss":
        return 1
    if series.better:
        return 2
    if series.role != "metric":
        return 3
    return 5 if names.is_time(series.name) else 4
