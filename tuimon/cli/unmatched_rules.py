"""Reports the user's rules that name no series of any run, and so cannot fire."""

from __future__ import annotations

from difflib import get_close_matches

from tuimon.cli.output import print_error
from tuimon.core.analysis.objective import find_metric
from tuimon.core.engine.catalog import Catalog
from tuimon.core.rules import parse_rule


def unmatched_rules(catalog: Catalog) -> dict[str, str]:
    """A message for each such rule, by the rule's text."""
    texts = dict.fromkeys(text for file in catalog.files.values() for text in file.spec.settings.alerts)
    runs, messages = catalog.snapshot.runs, {}
    for rule in map(parse_rule, texts):
        if not any(find_metric(run, rule.metric) for run in runs):
            logged = {each.name for run in runs for each in run.series}
            close = get_close_matches(rule.metric, list(logged), 1)
            hint = f"; try {close[0]}" if close else ""
            messages[rule.text] = f"rule {rule.text!r}: no run has logged {rule.metric} so far{hint}"
    return messages


def print_unmatched_rules(catalog: Catalog) -> None:
    for message in unmatched_rules(catalog).values():
        print_error(message)


class UnmatchedRulePrinter:
    """For live runs: prints the messages once, when all files are read and some run has a series."""

    def __init__(self) -> None:
        self._has_printed = False

    def __call__(self, catalog: Catalog) -> None:
        snapshot = catalog.snapshot
        if self._has_printed or snapshot.loading is not None or not any(run.series for run in snapshot.runs):
            return
        self._has_printed = True
        print_unmatched_rules(catalog)
