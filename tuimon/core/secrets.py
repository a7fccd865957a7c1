"""Hides credentials, by the name that they are given and by the look of their value."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from tuimon.core.model import Setting
from tuimon.core.patterns import lazy_pattern

MASK = "********"

_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SERVICES = (
    "wandb|comet|neptune|clearml|mlflow|swanlab|openai|anthropic|claude|gemini|google|cohere|mistral|groq"
    "|together|openrouter|deepseek|azure|aws|gcp|kaggle|hf|huggingface|roboflow|slack|telegram"
)
# These match the words of a name, in lower case with spaces between.
_PASSWORD_NAME = lazy_pattern(r"\b(?:\w*pass(?:word|wd|phrase)s?|(?:db|smtp|mail|proxy) pass)$")
_KEY_NAME = lazy_pattern(
    r"\b(?:secrets?|pwd|credentials?|authorization|cookie|webhooks?(?: url)?|auth|dsn"
    rf"|(?:api|access|secret|private|auth|account|license|client|{_SERVICES}) ?keys?(?: id)?"
    rf"|(?:api|access|auth|hf|hub)?token|(?:api|access|auth|{_SERVICES}) tokens)$"
)
# Whatever is nested under these is secret too.
_SECRET_SECTION = lazy_pattern(
    rf"secrets?|credentials?|passwords|(?:api|access|{_SERVICES}) ?(?:keys|tokens)"
)
# A tokenizer's special tokens are no secret.
_VOCABULARY = lazy_pattern(
    r"\b(?:bos|eos|eod|eot|pad|padding|unk|sep|cls|mask|start|end|stop|special|image|video|audio|class"
    r"|placeholder|blank|per|prefix|suffix|think|max|min|num|next|first|last) token$"
)
_HAS_SECRET_NAME = lazy_pattern(r"(?i)pass|pwd|secret|credential|auth|cookie|webhook|dsn|key|token")
# `NAME=`, `"name": "`, `--name ` and `'--name', '`.
_NAME_BEFORE_VALUE = lazy_pattern(
    r"(?<![\w-])(?:--(?P<flag>[\w.-]{1,80})(?:['\"], ?| +|=)|(?P<name>[\w.-]{1,80})\\?['\"]?(?: ?= ?|: ?))"
)
# A list of quoted texts, one quoted text, or a word. The closing quote is left out.
_VALUE = lazy_pattern(r"""\[['"][^'"]*(?:['"], ?['"][^'"]*)*|\\?['"][^'"]*|[^\s'",)&]+""")
_OPENING = lazy_pattern(r"""\[?\\?['"]|""")
_NO_SECRET = lazy_pattern(r"(?i)none|null|true|false|\**|\$.*|<.*>|--.*")
_NUMBER = lazy_pattern(r"[-+]?[\d.,]+(?:e[-+]?\d+)?\w{0,3}")
_SHORTEST_KEY = 8
# Each group is kept, and the rest of the match is hidden.
_SECRET_BY_LOOK = lazy_pattern(
    r"(?<=://)([^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"
    r"|((?i:\b(?:bearer|authorization['\"]?: ?['\"]?basic) ))[\w./+%=-]{8,}"
    r"|((?i:[?&](?:[\w-]{0,20}-)?(?:sig|signature)=))[\w./+%-]{8,}"
    r"|(\b(?:wandb|swanlab)['\",]* +['\"]?login"
    r"(?:['\",]* +['\"]?-[\w-]+(?:[= ]https?://\S+)?){0,4}['\",]* +['\"]?)"
    r"(?=[\w-]*\d)[\w-]{16,}"
    r"|(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|webhook\.office\.com/|/bot/v2/hook/)[\w/@.-]+"
    r"|(api\.telegram\.org/bot)[\w:-]+"
    r"|\b(?:hf_[A-Za-z0-9]{20}|sk-[\w-]{20}|gh[pousr]_\w{20}|github_pat_|glpat-|xox[abp]-|A[KS]IA[A-Z0-9]{16}"
    r"|AIza[\w-]{30}|wandb_v1_|gsk_\w{20}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.)[\w-]*"
)


def masked(config: Mapping[str, Setting]) -> Mapping[str, Setting]:
    """The config with each secret replaced, whether its name or its value gives it away."""
    return {name: _masked_setting(name, value) for name, value in config.items()}


def masked_text(text: str) -> str:
    """The text without well-known kinds of key, and without the values that follow a secret's name."""
    text = _SECRET_BY_LOOK.sub(lambda found: "".join(found.groups("")) + MASK, text)
    if not _HAS_SECRET_NAME.search(text):
        return text
    pieces, done = [], 0
    for found in _NAME_BEFORE_VALUE.finditer(text):
        name = found["flag"] or found["name"]
        value = _VALUE.match(text, found.end()) if found.start() >= done and _is_secret_name(name) else None
        if value and (opening := _OPENING.match(value[0])) and _looks_secret(name, value[0][opening.end() :]):
            pieces += [text[done : value.start() + opening.end()], MASK]
            done = value.end()
    return "".join([*pieces, text[done:]])


def _looks_secret(name: str, value: str) -> bool:
    """In a log, `token: 12` is a count and `auth: failed` is a message."""
    if _NO_SECRET.fullmatch(value):
        return False
    if _PASSWORD_NAME.search(_spoken(name)):
        return True
    is_quantity = _spoken(name).endswith(("token", "tokens")) and _NUMBER.fullmatch(value)
    is_message = _spoken(name).endswith(("auth", "authorization", "credentials", "pwd"))
    is_plain_token = _spoken(name) == "token" and len(value) < _SHORTEST_KEY
    return not (is_quantity or is_plain_token or (is_message and (value.isalpha() or value.startswith("/"))))


@lru_cache(maxsize=1 << 13, typed=True)
def _masked_setting(name: str, value: Setting) -> Setting:
    if value is None or isinstance(value, bool) or value == "":
        return value
    is_quantity = not isinstance(value, str) and _spoken(name).endswith(("token", "tokens"))
    if _is_secret_name(name) and not is_quantity:
        return MASK
    return masked_text(value) if isinstance(value, str) else value


@lru_cache(maxsize=1 << 13)
def _is_secret_name(name: str) -> bool:
    spoken = _spoken(name)
    if any(_SECRET_SECTION.fullmatch(_spoken(section)) for section in name.split(".")[:-1]):
        return True
    return bool(_PASSWORD_NAME.search(spoken) or _KEY_NAME.search(spoken)) and not _VOCABULARY.search(spoken)


def _spoken(name: str) -> str:
    return " ".join(_WORD.findall(name[-200:])).lower()
