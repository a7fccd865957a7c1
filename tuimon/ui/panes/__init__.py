"""Every pane, in the order of the screen. A new one is a file here and a line in `PANES`."""

from tuimon.ui.pane import Pane
from tuimon.ui.panes import (
    chart,
    config,
    footer,
    header,
    help,
    log,
    metrics,
    runs,
    summary,
    system,
    table,
    timeline,
)

PANES: tuple[type[Pane], ...] = (
    header.Header,
    summary.Summary,
    runs.Runs,
    chart.Chart,
    metrics.Metrics,
    timeline.Timeline,
    config.Config,
    system.System,
    table.Table,
    log.Log,
    help.Help,
    footer.Footer,
)
