"""The screens. `PAGES` registers those that open over the overview: add a line to add one."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from tuimon.core.frozen import frozen


@frozen
class PageEntry:
    # `module:Class` in this package. It is imported when it is first needed, so it does not slow the start.
    screen: str
    # The key that opens and closes it on every screen, its label in the footer, and its line in the help.
    key: str = ""
    label: str = ""
    help: str = ""

    def screen_class(self) -> Any:
        return resolve_name(f"{__name__}.{self.screen}")


PAGES = {
    "chart": PageEntry("chart:ChartScreen"),
    "runs": PageEntry("runs:RunsScreen"),
    "timeline": PageEntry("timeline:TimelineScreen"),
    "metrics": PageEntry("metrics:MetricsScreen", "m", "metrics", "The grid of all metrics"),
    "config": PageEntry("config:ConfigScreen", "c", "config", "The config, and how it differs between runs"),
    "system": PageEntry("system:SystemScreen", "i", "system", "Process, disk, GPUs, files and problems"),
    "table": PageEntry("table:TableScreen", "t", "table", "The table of all runs"),
    "importance": PageEntry("importance:ImportanceScreen", "W", "what matters", "Which settings matter"),
    "log": PageEntry("log:LogScreen", "v", "log", "The log, at the cursor or the chosen event"),
    "samples": PageEntry("samples:SamplesScreen", "I", "samples", "Logged images, texts and histograms"),
    "ranks": PageEntry("ranks:RanksScreen", "R", "ranks", "Each rank's last step and last write"),
    "stacks": PageEntry("stacks:StacksScreen", "Y", "stacks", "Where a local job's processes are (py-spy)"),
    "checkpoints": PageEntry("checkpoints:CheckpointsScreen", "P", "checkpoints", "The run's checkpoints"),
    "news": PageEntry("news:NewsScreen", "U", "news", "What happened to all runs, newest first"),
    "skipped": PageEntry("skipped:SkippedScreen", "F", "skipped", "The files that were passed over, and why"),
    "corrections": PageEntry("corrections:CorrectionsScreen", "C", "correct", "Correct how the run is read"),
    "toml": PageEntry("corrections_toml:TomlScreen"),
    "help": PageEntry("help:HelpScreen", "?", "help", "This list"),
}
