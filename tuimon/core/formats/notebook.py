"""The outputs of a Jupyter notebook's cells, as the text that a console would have shown."""

from __future__ import annotations

from collections.abc import Iterator
from html import unescape
from pathlib import PurePosixPath
from typing import Any

from tuimon.core.formats.config import list_in, mapping_in, parse_json
from tuimon.core.patterns import lazy_pattern

_OPENS_NOTEBOOK = lazy_pattern(rb'\s*\{\s*"(?:cells"\s*:\s*\[\s*\{|nbformat"\s*:\s*\d)')
_ROW = lazy_pattern(r"<tr[^<>]*>")
_CELL = lazy_pattern(r"<t[dh](?: [^<>]*)?>([^<>]*)")
# The titles of the table that Hugging Face's Trainer and fastai draw in place of a log.
_TRAINING_TITLE = lazy_pattern(r"<th>(?:Training Loss|train_loss)</th>")


def is_notebook(path: PurePosixPath, head: bytes) -> bool:
    return path.suffix.lower() == ".ipynb" or bool(_OPENS_NOTEBOOK.match(head))


def cell_outputs(data: bytes) -> Iterator[tuple[int, str]]:
    """The number and the output of each cell that has any. Raises ValueError if it is no JSON."""
    for number, cell in enumerate(list_in(parse_json(data), "cells"), 1):
        if text := "".join(map(_output_text, list_in(cell, "outputs"))):
            yield number, _ended(text)


def _output_text(output: Any) -> str:
    kind = output.get("output_type") if isinstance(output, dict) else None
    if kind == "stream":
        return _joined(output.get("text"))
    if kind == "error":
        # IPython's own traceback is laid out as no console's is, and quotes the cell's source.
        message = " ".join(str(output.get("evalue", "")).split())
        name = output.get("ename", "Exception")
        exception = f"{name}: {message}" if message else name
        return f'\nTraceback (most recent call last):\n  File "<cell>", line 1, in <module>\n{exception}\n'
    html = _joined(mapping_in(output, "data").get("text/html")) if kind == "display_data" else ""
    return _table_text(html) if _TRAINING_TITLE.search(html) else ""


def _table_text(html: str) -> str:
    rows = ([unescape(cell).strip() for cell in _CELL.findall(row)] for row in _ROW.split(html)[1:])
    return "\n" + "".join("\t".join(row).replace("No log", "") + "\n" for row in rows)


def _joined(text: object) -> str:
    """Text is stored whole, or as a list of lines."""
    if isinstance(text, list):
        return "".join(each for each in text if isinstance(each, str))
    return text if isinstance(text, str) else ""


def _ended(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"
