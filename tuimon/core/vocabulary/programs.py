"""Tells a training job's output from that of other programs, by a file's name and its first lines."""

from __future__ import annotations

from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary.names import word_set

LATEX_LOG = "a LaTeX log"
# How a program's own log begins. A job's log may begin so too, since job scripts install and compile.
_OPENINGS = {
    LATEX_LOG: (
        r"This is (?:pdf|Xe|Lua\w{0,2}|e-|e-u?p|u?p|Bib)?TeX|This is makeindex|mktex(?:tfm|pk|fmt) "
        r"|miktex-make|\[\d+\] Config\.pm|BOOKMARK \["
    ),
    "an installer's log": (
        r"Collecting \S|Requirement already satisfied|Looking in indexes|Obtaining file:|Using pip \d"
        r"|Defaulting to user installation|Processing \S+\.whl|Solving environment|Retrieving notices"
        r"|Channels:|Resolved \d+ packages|Reading package lists|(?:Get|Hit):1 http|npm (?:WARN|ERR)"
        r"|0 (?:verbose cli|info it worked)"
    ),
    "a build log": (
        r"running (?:build|install|develop|egg_info|bdist)|-- The (?:C|CXX|CUDA) compiler|# ninja log"
        r"|make(?:\[\d\])?: |This file contains any messages produced by compilers|#\d+ \[internal\] load"
        r"|Sending build context"
    ),
    "a server's log": (
        r"TensorBoard \d\S* at http|Serving TensorBoard|\[[IW] [^\]]{8,30} (?:Server|Notebook|Lab)App\]"
        r"| ?\* Serving Flask|INFO: +Started server process|\S+ - \S+ \[\d\d/\w{3}/\d{4}"
    ),
}
_OPENING_PATTERNS = {
    kind: lazy_pattern(rf"\W{{0,4}}(?:\d{{4}}-\d\d-\d\dT[\d:,.]+ +)?(?:{opening})")
    for kind, opening in _OPENINGS.items()
}
# Words of a file's name.
_OTHER_TASKS = {
    "an installer's log": word_set("pip install installation conda npm yarn apt setup requirements"),
    "a build log": word_set("build compile cmake make ninja docker missfont texput"),
    "a server's log": word_set(
        "server serve api app access dashboard jupyter tensorboard gunicorn uvicorn streamlit geckodriver"
    ),
    "named for a task that is not training": word_set(
        "preprocess preprocessing prepare download crawl scrape convert export infer inference predict"
    ),
    "notes": word_set("note notes todo todos readme faq issue issues ideas changelog troubleshooting"),
}
# What lightning-hydra-template writes beside each job's log.
_SIDE_FILES = frozenset({"config_tree.log", "tags.log", "exec_time.log"})
_JOB_WORDS = word_set(
    "train training trainer pretrain pretraining finetune finetuning sft slurm nohup job run exp experiment "
    "sweep trial seed fold rank stdout stderr cout"
)
# `job.out`, and `job.o7` from PBS.
_STREAM_SUFFIX = lazy_pattern(r"\.(?:out|err|[oe]\d+)$")
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+")
_ABOUT_TRAINING = lazy_pattern(
    r"(?i)train|epoch|cuda|gpu|torch|tensorflow|keras|jax|nccl|dataset|checkpoint|learning.rate|batch.size"
    r"|optimi[sz]er|namespace\(|wandb|\bmodel|\blr\b|\bseed\b"
)
_LOGGED = lazy_pattern(
    r"\d\d:\d\d:\d\d|\d\d-\d\d-\d\d|\b(?:INFO|WARN(?:ING)?|ERROR|DEBUG)\b"
    r"|Warning: |\d%\||\[rank\d|\.\.\.\r?\n"
)


def program_by_opening(head: str) -> str | None:
    """What kind of file begins like this, if it is a well-known program's log."""
    return next((kind for kind, opening in _OPENING_PATTERNS.items() if opening.match(head)), None)


def task_by_name(name: str) -> str | None:
    """What kind of file has this name, if the name tells of something other than training."""
    if name in _SIDE_FILES:
        return "a side file of a Hydra job"
    words = _name_words(name)
    return next((kind for kind, known in _OTHER_TASKS.items() if not known.isdisjoint(words)), None)


def names_job(name: str) -> bool:
    """Whether a file's name tells of a training or of a scheduler's job."""
    return not _JOB_WORDS.isdisjoint(_name_words(name)) or bool(_STREAM_SUFFIX.search(name))


def is_web_page(head: str) -> bool:
    return head.lstrip().lower().startswith(("<!doctype html", "<html"))


def mentions_training(text: str) -> bool:
    return bool(_ABOUT_TRAINING.search(text))


def looks_logged(text: str) -> bool:
    """Whether a program seems to have written this, rather than a person."""
    return bool(_LOGGED.search(text))


def _name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
