"""`tuimon mark`: note, tag, star, rename, hide or acknowledge runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from tuimon.cli.options import UsageError, add_paths, add_selection
from tuimon.cli.output import Page
from tuimon.cli.reading import chosen_query, open_targets, read_catalog, require_named_targets, selected
from tuimon.core.engine.marker import change_marks
from tuimon.core.model import Marks, Run
from tuimon.core.store.user_records import StoreError


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    parser.add_argument("--tag", action="append", default=[], metavar="T", help="add a tag")
    parser.add_argument("--untag", action="append", default=[], metavar="T", help="take a tag away")
    parser.add_argument("--note", metavar="TEXT", help="set the note; '' removes it")
    parser.add_argument("--name", metavar="NAME", help="rename one run; '' gives it its own name back")
    for field, on, off, purpose in (
        ("starred", "--star", "--unstar", "star the runs"),
        ("hidden", "--hide", "--unhide", "leave the runs out of lists"),
    ):
        either = parser.add_mutually_exclusive_group()
        either.add_argument(on, dest=field, action="store_true", default=None, help=purpose)
        either.add_argument(off, dest=field, action="store_false", default=None, help=f"undo {on}")
    parser.add_argument(
        "--acknowledge", action="store_true", help="the present trouble needs no more attention"
    )
    parser.epilog = "With none of these flags, it prints the marks."


def run(args: Namespace) -> int:
    require_named_targets(args, "marked")
    with open_targets(args) as targets:
        catalog = read_catalog(targets, args)
    runs = selected(catalog.snapshot.runs, args)
    if not runs:
        raise UsageError("no run meets the filter" if chosen_query(args) else "no run was found there")
    if args.name and len(runs) > 1:
        raise UsageError(f"--name is for one run, and {len(runs)} were found; choose one with --filter")
    if any(_changed(args, each, each.marks) != each.marks for each in runs):
        try:
            change_marks(catalog, runs, partial(_changed, args))
        except StoreError as error:
            raise UsageError(str(error)) from None
    marked = [replace(each, marks=_changed(args, each, each.marks)) for each in runs]
    Page(args.ascii).table((each.marks.name or each.name, each.marks_text or "no marks") for each in marked)
    return 0


def _changed(args: Namespace, run: Run, marks: Marks) -> Marks:
    tags = dict.fromkeys(tag.strip() for tag in (*marks.tags, *args.tag))
    return replace(
        marks,
        tags=tuple(tag for tag in tags if tag and tag not in args.untag),
        note=marks.note if args.note is None else args.note or None,
        name=marks.name if args.name is None else args.name.strip() or None,
        starred=marks.starred if args.starred is None else args.starred,
        hidden=marks.hidden if args.hidden is None else args.hidden,
        acknowledged=run.trouble_key if args.acknowledge else marks.acknowledged,
    )
