"""Which of a folder's files are worth a look, by their names alone."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection

from tuimon.core.io.rotation import rotated_from
from tuimon.core.patterns import lazy_pattern

_SKIPPED = {
    "weights": "pt pth ckpt safetensors bin h5 hdf5 keras onnx pb gguf msgpack distcp index",
    "other models": "caffemodel t7 tflite pdparams pdopt pdiparams pdmodel mlmodel",
    "office": "xls xlsx doc docx ppt pptx",
    "arrays": "npy npz pkl pickle joblib parquet arrow tfrecord tfrecords",
    "archives": "zip tar tgz bz2 xz zst 7z rar whl egg deb sif",
    "source": "py pyi pyx sh bash zsh sbatch c cc cpp cu cuh h hpp rs go java js ts css html lua r jl",
    "builds": "pyc o a so dll toml lock patch diff",
    "documents": "md rst tex bib pdf xml",
    "typesetting": "aux bbl bcf blg cls fdb_latexmk fls lof lot nav snm sty synctex toc",
    "media": "png jpg jpeg gif bmp tif tiff webp svg mp4 avi mov wav flac mp3 ogg",
    "temporary": "db-wal db-shm db-journal swp tmp part",
}
_SKIPPED_SUFFIXES = frozenset(" ".join(_SKIPPED.values()).split())
# Short suffixes that also end host names (`.rs`, `.cc`, `.sh`) and metric names (`pearson.r`).
_AMBIGUOUS_SUFFIXES = frozenset(
    " ".join(_SKIPPED[kind] for kind in ("source", "builds", "documents")).split()
)
_WEIGHTS_SHARD = lazy_pattern(r"\.data-\d{5}-of-\d{5}$")
_SKIPPED_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_HIDDEN_FOLDERS_READ = frozenset({".hydra"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
# `train.log`, `slurm-7.out`, PBS's `job.o7`; `log.txt`, `train_log`, `stdout`; `metrics.csv`.
_LOG_NAME = lazy_pattern(
    r".*\.(?:log|out|err|[oe]\d+)|(?:.*[._-])?(?:log|stdout|stderr)(?:[_-][^.]*)?(?:\.txt)?"
    r"|(?:.*[._-])?(?:log|metrics|scalars|progress)(?:[_-][^.]*)?\.(?:csv|tsv|jsonl|ndjson)",
    re.IGNORECASE,
)


def is_environment(names: Collection[str]) -> bool:
    """Whether a folder with these entries is a virtual environment."""
    return any(mark in names for mark in _ENVIRONMENT_MARKS)


def is_wanted_folder(name: str) -> bool:
    if name.startswith("."):
        return name in _HIDDEN_FOLDERS_READ
    return name not in _SKIPPED_FOLDERS and not name.endswith((".egg-info", ".dist-info"))


def is_wanted_file(name: str, siblings: Collection[str]) -> bool:
    """A rotated part is read with the log that it came from, and a hidden file is some tool's own."""
    if name.endswith(".out") and f"{name.removesuffix('.out')}.aux" in siblings:
        return False  # LaTeX's bookmarks, often empty.
    if _WEIGHTS_SHARD.search(name):
        return False
    return not (name.startswith(".") or _suffix(name) in _SKIPPED_SUFFIXES or rotated_from(name) in siblings)


def has_ambiguous_suffix(name: str) -> bool:
    """Whether the suffix that rules the file out may be no file type at all."""
    return not name.startswith(".") and _suffix(name) in _AMBIGUOUS_SUFFIXES


def is_log_name(name: str) -> bool:
    """Whether the name alone says that this is some program's output."""
    return bool(_LOG_NAME.fullmatch(rotated_from(name) or name.removesuffix(".gz")))


def _suffix(name: str) -> str:
    return posixpath.splitext(name.lower().removesuffix(".gz"))[1][1:]
