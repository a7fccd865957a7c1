"""Extracts details from a line that is already classified: a checkpoint's path, a rank, a loss scale."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

from tuimon.core.patterns import lazy_pattern

_MAX_CHARS = 1000
_TOKEN = lazy_pattern(r"""[^\s'"`\[\](){}<>,;，：]+""")
_STATE_FILE = lazy_pattern(
    r"\.(?:pth?|ckpt|safetensors|h5|hdf5|keras|t7|p?d?params|caffemodel|bin|pkl|tar)\b"
)
_OTHER_FILE = lazy_pattern(r"\.(?:py|cpp|cc|json|ya?ml|txt|log|csv)(?::\d+)?$")
# A folder that holds all the files of one save, as Hugging Face, DeepSpeed, torchtitan and Megatron name it.
_SAVE_FOLDER = lazy_pattern(r"(?:^|/)(?:checkpoint-|global_step_?|step[-_]|iter_)\d+(?=/|$)")
_PATH = lazy_pattern(r"^\.{0,2}/.|^~/|[^\W\d][\w.-]{0,200}/[^/]")
# A metric's name may hold a slash too, as `val/loss` does, but no word of these comes before it.
_BEFORE_A_PATH = ("to", "in", "at", "into", "as", "saved", "checkpoint", "path", "created", "→")
_STEP_IN_PATH = lazy_pattern(r"(?:checkpoint-|ckpt-|(?:step|iter(?:ation)?)s?[-_=]?)(\d{1,12})(?!\d)")
_OPTIMIZER_FILE = lazy_pattern(r"(?i)optim|scheduler|scaler|rng_state|random_states")

_ABSENT_RANKS = lazy_pattern(r"(?i)\branks? ((?:\d{1,6},? ){1,200})failed to pass monitoredbarrier")
_EXITED_RANK = lazy_pattern(
    r"(?i)\btask (\d{1,6}): |process rank (\d{1,6}) with|\bprocess (\d{1,3}) terminated with"
)
_EXITED_LOCAL_RANK = lazy_pattern(r"failed \(exitcode: -?\d{1,3}\) local_rank: (\d{1,3})")
_NEW_LOSS_SCALE = lazy_pattern(
    r"(?i)(?:reducing|setting)(?: (?:loss )?scale)? to:? ?(\d{1,20}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?)"
)


def checkpoint_path(message: str) -> str | None:
    """The file or folder that a line about a checkpoint names. A file in a save's folder gives the folder."""
    tokens = [_without_key(token).rstrip(".:!/") for token in _TOKEN.findall(message[:_MAX_CHARS])]
    for before, token in reversed(list(pairwise(["", *tokens]))):
        if folder := _SAVE_FOLDER.search(token):
            return token[: folder.end()]
        if "%" in token or _OTHER_FILE.search(token) or _OPTIMIZER_FILE.search(token.rpartition("/")[2]):
            continue
        if _STATE_FILE.search(token) or _is_path(token, before):
            return token
    return None


def step_in_path(path: str) -> int | None:
    found = _STEP_IN_PATH.search(path.rpartition("/")[2])
    return int(found[1]) if found else None


def absent_ranks(message: str) -> list[int]:
    """The ranks that a timeout names as having never arrived."""
    found = _ABSENT_RANKS.search(message[:_MAX_CHARS])
    return [int(rank) for rank in re.findall(r"\d+", found[1])] if found else []


def exited_rank(message: str) -> int | None:
    """The rank whose death srun, mpirun or torch.multiprocessing reports."""
    found = _EXITED_RANK.search(message[:_MAX_CHARS])
    return int(found[found.lastindex or 1]) if found else None


def exited_local_rank(message: str) -> int | None:
    """The process whose death torchrun reports, by its number on its own node."""
    found = _EXITED_LOCAL_RANK.search(message[:_MAX_CHARS])
    return int(found[1]) if found else None


@lru_cache(maxsize=256)
def scale_after_overflow(message: str) -> float | None:
    """The new loss scale in DeepSpeed's, Apex's or fairseq's warning that a step overflowed."""
    found = _NEW_LOSS_SCALE.search(message[:_MAX_CHARS]) if "overflow" in message.lower() else None
    return float(found[1]) if found else None


def _is_path(token: str, word_before: str) -> bool:
    if "/" not in token or not _PATH.search(token):
        return False
    return token.count("/") > 1 or token[0] in "./~" or word_before.lower() in _BEFORE_A_PATH


def _without_key(token: str) -> str:
    """`path=out/a.pt` gives `out/a.pt`. Lightning's `epoch=3-step=80.ckpt` stays whole."""
    key, _, value = token.partition("=")
    return value if key.isidentifier() and value and not value[0].isdigit() else token
