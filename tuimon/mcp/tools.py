"""The tools as an agent sees them. Their descriptions count against its context, so they are short."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tuimon.core.analysis.thinning import FEWEST_POINTS
from tuimon.mcp.answers import Answers
from tuimon.mcp.protocol import Tool
from tuimon.mcp.quoting import MOST_CHARACTERS, NOTICE

INSTRUCTIONS = f"Reads machine-learning training logs. Begin with list_runs. {NOTICE}"


def tools_of(answers: Answers) -> list[Tool]:
    run = _text("a name from list_runs")
    step = {"type": "number"}
    described: list[tuple[Callable[..., str], str, dict[str, Any], tuple[str, ...]]] = [
        (
            answers.list_runs,
            "With no arguments: which runs failed and why, which is best, and which settings differ.",
            {
                "filter": _text("such as 'failed', 'lr>1e-3 val_loss<2.5', 'event:spike', 'age<2h'"),
                "sort": _text("a metric (best first), a setting, objective, status, name, step or age"),
                "limit": _integer(1, 100),
                "offset": _integer(0, 10**6),
            },
            (),
        ),
        (
            answers.explain_run,
            "A run's verdict with the log lines that prove it, its findings, metrics and settings.",
            {"run": run},
            ("run",),
        ),
        (
            answers.get_curve,
            "A metric by step, thinned with its spikes kept.",
            {
                "run": run,
                "series": _text("default: the main loss"),
                "points": _integer(FEWEST_POINTS, 300),
                "from_step": step,
                "to_step": step,
            },
            ("run",),
        ),
        (
            answers.compare_runs,
            "The settings that differ between 2 to 8 runs, and their metrics at the same step.",
            {"runs": {"type": "array", "items": {"type": "string"}}},
            ("runs",),
        ),
        (
            answers.read_log,
            "Log lines around a step or a line number; with neither, the run's last lines.",
            {"run": run, "step": step, "line": _integer(1, 10**12), "lines": _integer(1, 100)},
            ("run",),
        ),
        (
            answers.search_log,
            "The lines of a run's log files that hold a text, in any case. It is not a pattern.",
            {"run": run, "text": {"type": "string"}, "limit": _integer(1, 100)},
            ("run", "text"),
        ),
        (
            answers.wait_for_event,
            "Waits for the next events. Those since the first call of any tool are given once each.",
            {
                "run": run,
                "kinds": _text(
                    "such as 'failed,checkpoint,eval' or 'all'; default: endings, stalls and serious findings"
                ),
                "timeout_seconds": {"type": "number", "minimum": 0, "maximum": 3600},
            },
            (),
        ),
    ]
    return [
        Tool(answer.__name__, f"{purpose} At most {MOST_CHARACTERS} characters.", answer, arguments, required)
        for answer, purpose, arguments, required in described
    ]


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _integer(least: int, most: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": least, "maximum": most}
