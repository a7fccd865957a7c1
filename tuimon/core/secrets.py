"""Hides settings that look like credentials."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from tuimon.core.model import Setting

MASK = "********"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME = re.compile(
    r"\b(?:secrets?|pass(?:word|wd|phrase)|pwd|credentials?|authorization|cookie|webhook(?: url)?|auth|dsn"
    r"|(?:api|access|secret|private|auth|account|license|client|wandb|comet|openai) ?key(?: id)?"
    r"|(?:api|access|auth|hf|hub)?token|(?:db|smtp|mail|proxy) pass)$"
)
# A tokenizer's special tokens are no secret.
_VOCABULARY = re.compile(
    r"\b(?:bos|eos|eod|eot|pad|padding|unk|sep|cls|mask|start|end|stop|special|image|video|audio|class"
    r"|placeholder|blank|per|prefix|suffix|think|max|min|num) token$"
)
_SECRET_TEXT = re.compile(
    r"(?<=://)([^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"
    r"|((?i:passw(?:or)?d['\"]?(?:=|: ?)['\"]?))(?!None\b|null\b)[^\s'\",)]+"
    r"|((?i:(?:api[_-]?key|access[_-]?key|secret|\bsig|signature"
    r"|(?:\b|hf_|hub_|api_|auth_|access_)token)['\"]?(?:=|: ?)['\"]?|\bbearer "
    r"|--(?:hf.)?token ))[\w./+%-]{8,}"
    r"|\b(?:hf_[A-Za-z0-9]{20}|sk-[\w-]{20}|gh[pousr]_\w{20}|github_pat_|glpat-|xox[abp]-|AKIA[A-Z0-9]{16}"
    r"|AIza[\w-]{30}|wandb_v1_)[\w-]*"
)


def masked(config: Mapping[str, Setting]) -> Mapping[str, Setting]:
    """The config with each secret replaced, whether its name or its value gives it away."""
    return {name: _masked_value(name, value) for name, value in config.items()}


def masked_text(text: str) -> str:
    """The text without passwords in addresses, well-known kinds of key and `token=...` pairs."""
    return _SECRET_TEXT.sub(lambda found: "".join(found.groups("")) + MASK, text)


@lru_cache(maxsize=1 << 13, typed=True)
def _masked_value(name: str, value: Setting) -> Setting:
    if value is None or isinstance(value, bool) or value == "":
        return value
    spoken = " ".join(_WORD.findall(name[-200:])).lower()
    is_quantity = not isinstance(value, str) and spoken.endswith("token")
    if _SECRET_NAME.search(spoken) and not _VOCABULARY.search(spoken) and not is_quantity:
        return MASK
    return masked_text(value) if isinstance(value, str) else value
