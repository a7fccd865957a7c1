"""Reads the planned number of steps or epochs from a run's config."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from tuimon.core.frozen import frozen
from tuimon.core.model import Setting
from tuimon.core.patterns import lazy_pattern

_SettingKind = Literal["step limit", "step count", "epochs", "early stopping"]

_HOW_MANY = r"(?:(?:max|total|num|n|nb|number_?of)_?){0,2}(?:train(?:ing)?_?)?"
_STEPS = lazy_pattern(_HOW_MANY + r"(?:(?:time)?steps?|iters?|iterations?|updates?|boost_round)(?:_num)?")
_EPOCHS = lazy_pattern(_HOW_MANY + r"(?:epochs|epoches|epoch_?num|(?<=\w)epoch)|end_epoch")
# Alone, these are as often a position or a part's own setting as a total.
_TOO_BARE = lazy_pattern(r"(?:n_?|num_?)?(?:time)?steps?|iters?|iteration|updates?|train_?step")
# A name with one of these is about the whole training. `num_iterations` may count an inner loop.
_OF_THE_TRAINING = lazy_pattern(r"max|total|train")
_EARLY_STOPPING = lazy_pattern(r"early_?stop|patience")
_OTHER_PART = lazy_pattern(
    r"sched|warm|eval|val|test|profil|diffusion|sampl|infer|tun(?:er|ing)|env|rollout|data"
)


@frozen
class ConfiguredTotals:
    # Smallest first: a training ends at the first limit that it meets.
    steps: tuple[float, ...] = ()
    epochs: float | None = None
    has_early_stopping: bool = False


def totals_in(config: Mapping[str, Setting]) -> ConfiguredTotals:
    keys: dict[_SettingKind | None, list[str]] = {}
    for key in config:
        keys.setdefault(_kind_of(key), []).append(key)
    # A limit that is switched off, as by `max_steps=-1`, still shows that the other names are no limits.
    step_keys = keys.get("step limit") or keys.get("step count", [])
    outermost_first = sorted(keys.get("epochs", []), key=lambda key: key.count("."))
    return ConfiguredTotals(
        steps=tuple(sorted(filter(None, (_amount(config[key]) for key in step_keys)))),
        epochs=next(filter(None, (_amount(config[key]) for key in outermost_first)), None),
        has_early_stopping=any(
            config[key] is True or _amount(config[key]) for key in keys.get("early stopping", [])
        ),
    )


@lru_cache(maxsize=1 << 13)
def _kind_of(key: str) -> _SettingKind | None:
    spelling = key.lower().replace("-", "_").replace(" ", "_")
    section, _, name = spelling.rpartition(".")
    if _OTHER_PART.search(section):
        return None
    if _EPOCHS.fullmatch(name):
        return "epochs"
    if _STEPS.fullmatch(name) and (not _TOO_BARE.fullmatch(name) or _is_training(section, name)):
        return "step limit" if _OF_THE_TRAINING.search(name) else "step count"
    return "early stopping" if _EARLY_STOPPING.search(spelling) and "lr" not in name else None


def _is_training(section: str, name: str) -> bool:
    return name in ("steps", "iters") and section in ("", "train", "training", "trainer")


def _amount(value: Setting) -> float | None:
    if value is None or isinstance(value, bool):
        return None
    try:
        amount = float(value)
    except (ValueError, OverflowError):
        return None
    return amount if 1 <= amount < 1e15 else None
