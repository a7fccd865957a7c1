"""The names of numbers that say where a point stands, and of numbers that are not data at all."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from tuimon.core.frozen import frozen
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary.names import SPLITS, is_known, word_set, words

# How surely a counter is the global step. Of several on one line, the surest is the step.
BATCH, STEP, GLOBAL, CHOSEN = 1, 2, 3, 9

# These can also name a measurement, as `gen` does a generator's loss.
_WHOLE_EPOCHS = word_set("round generation gen tick")
_EPOCHS = _WHOLE_EPOCHS | word_set("epoch ep epo epoc epch epcoh eopch episode")
_STEPS = {
    **dict.fromkeys(word_set("kimg"), 0),
    **dict.fromkeys(word_set("batch batches minibatch"), BATCH),
    **dict.fromkeys(word_set("step steps iter iters iteration iterations itr ite it update updates"), STEP),
    **dict.fromkeys(word_set("timestep timesteps frame gstep"), STEP),
}
_SUFFIXES = word_set("idx index id no num number count cnt i")
_GLOBAL = word_set("global total num env")
_QUALIFIERS = _GLOBAL | word_set("current cur curr trainer time n micro mini optimizer opt local inner")
_NOT_COUNTING = word_set("per of max best warmup skipped nan accumulation every next start save log")
_HAVE_POSITIONS = word_set("end start beginning result results summary step").union(SPLITS)
_SAMPLES_SEEN = lazy_pattern(
    r"(?i)(?:samples|images|examples)[ _](?:count|seen)|num(?:ber)? of (?:updates|steps)"
)
_ACCUMULATED = lazy_pattern(r"(?i)(?:acc|accumulated|cum|cumulative)[ _]iter\w*|t_env")
_SPEED_OF_RL_GAMES = "fps step"
_NUMBER_OF_EPOCHS = lazy_pattern(r"(?i)\d epoch(?:s|\(s)|\b(?:num|n)_epoch\b")
_NOT_DATA = lazy_pattern(
    r"(?i)(?:.*[ _./])?(?:version|v_num|percent(?:age| complete)?|progress|n_param\w*|parameters|params"
    r"|eta|remaining|date|doi|(?:start|end)[ _]time|[KMG]i?B/s)"
)
# With a fraction, these are measurements, as `loss_id` and `rand index` are.
_IDENTIFIER = lazy_pattern(
    r"(?i)(?:.*[ _./])?(?:p?id|uid|seed|line(?:no)?|port|fold|trial|world[ _]size|code|errno|thread"
    r"|patience|level|index|idx|task|shape)"
)
_PATIENCE = word_set(
    "patience improve improvement improvements improved stale wait bad stop stopping es counter"
)
_RUNS = word_set("fold seed trial run repeat experiment")
_DEVICE = lazy_pattern(
    r"(?i)(?:.* )?(?:(?:local|global)?[ _]?rank|device(?: \w+)?|gpu(?:[ _]?id)?|worker|replica)"
)
_CLOCK = lazy_pattern(r"(?i)_?(?:wall[ _]?)?(?:t|ts|time|timestamp|created|date)(?:_ms)?")
_SETTINGS = lazy_pattern(
    r"(?i)batch[ _-]?size|seed|weight[ _-]decay|momentum|optimi[sz]er|num[ _-]workers|dropout"
    r"|\w_(?:dir|path)\b|(?:num|max|n)[ _-](?:epochs|layers|steps|iters)|warmup|hidden|dataset"
    r"|\b(?-i:True|False|None|true|false)\b"
)
_SETTINGS_TITLE = lazy_pattern(
    r"(?i)\bNamespace\("
    r"|^[\w ]{0,24}(?:config\w*|args|arguments|hyper-?param\w*|hparams|options|settings)\W* [{(\w]"
)
_OPTION = lazy_pattern(r" --[a-z][\w.-]+[= ]")
# A training line may name one or two settings beside its metrics.
_MIN_SETTINGS = 3


@frozen
class CounterName:
    """What the name of a counter says: what it counts, and for a step, how surely it is the global one."""

    kind: Literal["step", "epoch"]
    rank: int = 0
    # The words before it, as `Average loss at` in `Average loss at step`.
    words_before: str = ""


_INITIALS = {
    **dict.fromkeys(("e", "pass"), CounterName("epoch")),
    **dict.fromkeys(("b", "i", "s", "sample"), CounterName("step", BATCH)),
    **dict.fromkeys(("up", "upd", "rollout"), CounterName("step", STEP)),
}


@lru_cache(maxsize=1 << 14)
def counter(name: str) -> CounterName | None:
    """What the name counts, if it is that of a step or an epoch."""
    if _SAMPLES_SEEN.fullmatch(name):
        return CounterName("step")
    if _ACCUMULATED.fullmatch(name):
        return CounterName("step", GLOBAL)
    if name == _SPEED_OF_RL_GAMES:
        return None
    tokens = name.split()
    if len(tokens) > 1 and tokens[-1].lower() in _SUFFIXES:
        tokens[-2:] = ["_".join(tokens[-2:])]
    parts = [word for word in words(tokens[-1]) if word not in SPLITS and word.isascii()] if tokens else []
    if len(parts) > 1 and parts[-1] in _SUFFIXES:
        parts.pop()
    words_before = " ".join(tokens[:-1])
    if (
        not parts
        or not _QUALIFIERS.issuperset(parts[:-1])
        or _is_setting(words(words_before)[-2:], parts[-1])
    ):
        return None
    if parts[:-1] == ["time"] and (parts[-1] in _EPOCHS or ("/" in name and not name.endswith("s"))):
        return None
    is_global = not _GLOBAL.isdisjoint((*words(words_before)[-1:], *parts))
    if parts[-1] in _EPOCHS:
        return (
            None if is_global and "total" in name.lower() else CounterName("epoch", words_before=words_before)
        )
    if parts[-1] not in _STEPS:
        return None
    rank = BATCH if "micro" in parts else _STEPS[parts[-1]]
    return CounterName("step", GLOBAL if is_global else rank, words_before)


def _is_setting(before: tuple[str, ...], word: str) -> bool:
    """`number of epochs` is a setting, but `start epoch` and `loss of epoch` are positions."""
    if before == ("of",):
        # What is left of `batch 3 of epoch`.
        return word.endswith("s")
    is_position = before[1:] == ("of",) and (before[0] in _HAVE_POSITIONS or is_known(before[0]))
    is_position |= before[:1] == ("start",) and all(word in SPLITS for word in before[1:])
    return not is_position and not _NOT_COUNTING.isdisjoint(before)


def initial(name: str) -> CounterName | None:
    """A name that means a counter only where it opens a line, as in `E=3 B=50`."""
    return _INITIALS.get(name.lower())


def holds_counter(text: str) -> bool:
    return any(counter(token) for token in re.findall(r"[^\W\d]+", text))


def is_not_data(name: str, *, is_whole: bool) -> bool:
    """Whether the name is that of an id, a seed, an ETA or the like."""
    return bool(_NOT_DATA.fullmatch(name) or (is_whole and _IDENTIFIER.fullmatch(name)))


def tells_number_of_epochs(line: str) -> bool:
    """As `running 50 epochs` and `no improvement for 3 epochs` do, rather than which epoch it is."""
    return bool(_NUMBER_OF_EPOCHS.search(line))


def is_patience(name: str) -> bool:
    """Whether the name is that of the count which leads to an early stop, as in `no improvement 2/10`."""
    return not _PATIENCE.isdisjoint(words(name))


def counts_runs(name: str) -> bool:
    """As in `Fold 2/5`."""
    return not _RUNS.isdisjoint(words(name)[-1:])


def counts_right_answers(name: str) -> bool:
    """As in `Got 403 / 1000 correct`."""
    return name.lower() == "got"


def is_always_whole(name: str) -> bool:
    """Whether a number of this name counts only if it is whole, unlike an epoch."""
    return not _WHOLE_EPOCHS.isdisjoint(words(name)[-1:])


def is_device(name: str) -> bool:
    return bool(_DEVICE.fullmatch(name))


def is_clock(name: str) -> bool:
    return bool(_CLOCK.fullmatch(name))


def lists_settings(message: str) -> bool:
    """Whether the line is a config dump or a command, even though it names a loss or an epoch."""
    if " --" in message and len(_OPTION.findall(message)) >= _MIN_SETTINGS:
        return True
    separators = message.count("=") + message.count(":")
    return separators >= _MIN_SETTINGS and (
        bool(_SETTINGS_TITLE.search(message)) or len(set(_SETTINGS.findall(message))) >= _MIN_SETTINGS
    )
