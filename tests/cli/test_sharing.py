"""`plot` and `report`."""

import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

import tuimon as api
from tests.diagnosis.logs import raised, training, written
from tuimon.core.model import Snapshot
from tuimon.ui.share import figure
from tuimon.ui.view import ViewState

HOSTILE = "<script>alert(1)</script> ![x](http://example.org/x) ``` $\\bad{"


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot_writes_each_format_whatever_the_names(tuimon, logs, ending, start):
    (logs / "bad.log").rename(logs / "_$\\bad{$ 实验.log")
    result = tuimon("plot", "logs", "-o", f"a.{ending}", "--smooth", "0.9", "--log", "--x", "elapsed")
    assert (result.code, result.err, (logs.parent / f"a.{ending}").read_bytes()[: len(start)]) == (
        0,
        "",
        start,
    )


def test_a_figure_holds_the_runs_own_points_under_their_names(logs):
    from matplotlib.figure import Figure

    runs = api.load(logs)
    model = figure.model_of(Snapshot(runs=tuple(runs)), ViewState())
    axes = Figure().add_subplot()
    figure._draw(axes, model, figure.traces(model, "loss"))
    labels = [text.get_text().strip() for text in axes.get_legend().get_texts()]
    drawn = {label: list(line.get_ydata()) for label, line in zip(labels, axes.lines, strict=True)}
    assert drawn == {run.name: list(run["loss"].value) for run in runs}


def test_plot_says_what_to_install(tuimon, logs, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = tuimon("plot", "-o", "a.png")
    assert (result.code, "pip install matplotlib" in result.err) == (2, True)


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["html", "md"])
def test_a_report_is_whole_self_contained_and_keeps_log_text_as_text(tuimon, logs, ending):
    written(logs / "odd.log", training(), raised(f"ValueError: {HOSTILE} WANDB_KEY=hunter2hunter2"))
    tuimon("mark", "logs/bad.log", "--note", "<b>too wide</b>")
    assert tuimon("report", "logs", "-o", f"r.{ending}").code == 0
    text = (logs.parent / f"r.{ending}").read_text()
    page = Elements(text if ending == "html" else MarkdownIt().enable("table").render(text))
    assert page.text.count(HOSTILE) == 2
    assert all(part in page.text for part in ("2 failed, 1 finished", "<b>too wide</b>", "0.001", "step()"))
    assert ("hunter" in page.text, page.tags & {"script", "b", "a"}) == (False, set())
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 4
