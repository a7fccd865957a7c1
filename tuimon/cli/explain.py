"""`tuimon explain`: how a file was read, so that a wrong reading can be understood and corrected."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from textwrap import TextWrapper

from tuimon.cli.output import Page
from tuimon.cli.reading import open_targets, read_catalog
from tuimon.core import corrections
from tuimon.core.engine.catalog import Inspection
from tuimon.core.formats.base import Origin
from tuimon.core.io.logtext import LogText
from tuimon.core.model import Run
from tuimon.core.plain import plain
from tuimon.core.readers.explanation import TemplateExplanation, explain_file
from tuimon.core.runs.join import Group
from tuimon.core.secrets import masked_text
from tuimon.core.settings import RUN_ACTIONS, Settings, as_toml

# What a part of a line can be taken for, and its colour. Every other label is a reason to ignore it.
_FIELDS = {"step": "36", "epoch": "34", "time": "35", "device": "33", "name": "1", "value": "1;32"}
_IGNORED = "2"
_SHAPES_SHOWN = 12
_SAMPLE_CHARS = 400
_CHUNK_BYTES = 4 << 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="a file, a folder, HOST:PATH, or - for stdin"
    )
    parser.add_argument("--all", action="store_true", help="list every shape, not only the commonest")
    parser.add_argument(
        "--toml", action="store_true", help="print the corrections made in the app as a tuimon.toml"
    )


def run(args: Namespace) -> int:
    page = Page(args.ascii)
    with open_targets(args) as targets:
        catalog = read_catalog(targets, args)
        if args.toml:
            _print_toml(catalog.snapshot.runs)
            return 0
        for target in targets.opened.values():
            _explain(page, catalog.inspect(target.location), args)
    return 0


def _print_toml(runs: Sequence[Run]) -> None:
    """The file has one set of choices, so of formats that disagree, the one corrected last wins."""
    keys = {key for each in runs for key in (each.format_key, each.file_key)}
    own = [each for each in corrections.load().corrections if each.key in keys]
    print(as_toml(Settings().with_corrections(own)), end="")
    for each in own:
        if each.action in RUN_ACTIONS:
            print(f"# Left out, since it is about one file: {each}")


def _explain(page: Page, inspection: Inspection, args: Namespace) -> None:
    format = inspection.format
    kind = "folder" if inspection.is_folder else format.name if format else "nothing that tuimon reads"
    page.line(f"{inspection.source}: {kind}", "heading")
    for each, group in inspection.runs:
        _list_run(page, each, group)
    if not format or not format.is_text:
        return
    origin = Origin(source=inspection.source, settings=inspection.settings)
    explanation = explain_file(format, origin, _chunks(inspection.text), time.time())
    page.line()
    if explanation.axis:
        page.line(f"The x axis is {explanation.axis}.")
    if page.coloured:
        print(
            "Colours:", *(_paint(label, colour) for label, colour in {**_FIELDS, "ignored": _IGNORED}.items())
        )
    rest = [shape for shape in explanation.templates if not shape.gives_points]
    sections = {
        "Lines that give points": [shape for shape in explanation.templates if shape.gives_points],
        "Lines that bear on the run": [shape for shape in rest if shape.uses],
        "Lines whose numbers are ignored": [
            shape for shape in rest if not shape.uses and any(map(str.isdigit, shape.sample))
        ],
    }
    for title, shapes in sections.items():
        commonest = sorted(shapes, key=lambda shape: -shape.count)[: None if args.all else _SHAPES_SHOWN]
        if commonest:
            page.line()
            page.line(title, "heading")
        for shape in sorted(commonest, key=lambda shape: shape.first_line):
            _list_shape(page, shape, args.reveal_secrets)
        if len(shapes) > len(commonest):
            page.line(f"  and {len(shapes) - len(commonest):,} rarer shapes, which --all lists", "muted")


def _list_run(page: Page, run: Run, group: Group) -> None:
    page.line()
    page.line(f"Run {run.name}: {run.verdict}", "heading")
    for reason in group.reasons:
        page.line(f"  joined: {reason}")
    for doubt in run.doubts:
        topic = f"line {doubt.line:,}" if doubt.line else f"the {doubt.topic}"
        runner_up = f", or else {doubt.runner_up}" if doubt.runner_up else ""
        page.line(f"  in doubt: {topic} is {doubt.choice}{runner_up}")
        for reason in doubt.reasons:
            page.line(f"    {reason}", "muted")
    for correction in corrections.corrections_of(run):
        page.line(f"  corrected: {correction}")
    rows = [
        ("", each.name, each.split, each.role, each.device or "", f"{len(each):,}", each.better or "")
        for each in run.series
    ]
    if rows:
        titles = ("", "series", "split", "role", "device", "points", "better")
        page.table([titles, *rows], right=[5], styles=["heading"])


def _list_shape(page: Page, shape: TemplateExplanation, reveal_secrets: bool) -> None:
    page.line(
        f"  line {shape.first_line:,}" + (f", {shape.count:,} times" if shape.count > 1 else ""), "muted"
    )
    sample = shape.sample[:_SAMPLE_CHARS]
    masked = sample if reveal_secrets else masked_text(sample)
    # Once a secret is masked, the marks no longer fit the text.
    marks = [
        (span, label) for span, label in shape.marks if span[0] < span[1] <= len(sample) and masked == sample
    ]
    if page.coloured and marks:
        colours = [""] * len(sample)
        for (start, end), label in sorted(marks, key=lambda mark: mark[1] in _FIELDS):
            colours[start:end] = [_FIELDS.get(label, _IGNORED)] * (end - start)
        print("   ", "".join(map(_paint, map(plain, sample), colours)))
    else:
        page.line(f"    {masked}")
    written = [(label, sample[slice(*span)].strip()) for span, label in marks]
    places = [f"{label} {text}" for label, text in written if label in ("step", "epoch", "time", "device")]
    places += shape.places
    by_reason: dict[str, list[str]] = {}
    for reason, text in (*written, *((reason, name) for name, reason in shape.dropped.items())):
        if reason not in _FIELDS:
            by_reason.setdefault(reason, []).append(text[:40])
    ignored = [f"{' '.join(texts)} ({reason})" for reason, texts in by_reason.items()]
    if not shape.uses and not ignored:
        ignored = ["it holds no named number"]
    for title, items in (("at", places if shape.uses else []), ("read", shape.uses), ("ignored", ignored)):
        for line in TextWrapper(page.width, f"      {title + ':':9}", " " * 15).wrap(", ".join(items)):
            page.line(line)


def _paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if colour else text


def _chunks(text: LogText) -> Iterator[bytes]:
    offset = 0
    while chunk := text.read(offset, _CHUNK_BYTES):
        offset += len(chunk)
        yield chunk
