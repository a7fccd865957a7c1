"""What is promised: commands, flags, exit codes, JSON and the Python API. To change these breaks users."""

import dataclasses
import inspect
import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tuimon as api
from tests.diagnosis.logs import written
from tuimon.cli.options import COMMANDS, DEFAULT, command_parser, parse

SHARED = {
    "--alert",
    "--objective",
    "--no-cache",
    "-h",
    "--help",
    "--slurm",
    "--tee",
    "--ascii",
    "--reveal-secrets",
    "--debug-log",
}
SELECTION = {"--filter", "--since"}
FLAGS = {
    "stop": {*SELECTION, "--signal", "--yes"},
    DEFAULT: {*SELECTION, "--version", "--theme"},
    "ls": {*SELECTION, "--skipped", "--json", "--sort", "--format"},
    "show": {*SELECTION, "--brief"},
    "check": {*SELECTION, "--on", "--require", "--strict", "--json"},
    "wait": {*SELECTION, "--until", "--timeout"},
    "watch": {*SELECTION, "--on", "--notify", "--exec", "--exec-timeout"},
    "diff": {*SELECTION, "--at"},
    "export": {*SELECTION, "--format", "--series", "--max-points"},
    "mcp": set(),
    "mark": {
        *(*SELECTION, "--tag", "--untag", "--note", "--name"),
        *("--star", "--unstar", "--hide", "--unhide", "--acknowledge"),
    },
    "plot": {*SELECTION, "-o", "--output", "--series", "--x", "--smooth", "--log", "--group"},
    "report": {*SELECTION, "-o", "--output"},
    "explain": {"--all", "--toml"},
    "demo": {"--theme"},
    "completion": set(),
}
RUN = {
    *("forecast", "advice", "findings", "evidence", "tags", "note", "starred", "hidden", "acknowledged"),
    *("id", "name", "path", "status", "cause", "verdict", "first_line", "last_line", "step", "total_steps"),
    *("progress", "eta_seconds", "job", "problems", "config", "series"),
    *("pid", "last_write", "suspect_ranks", "checkpoints", "doubts"),
}
SERIES = {"name", "role", "split", "device"}
EVENT = {"kind", "line", "step", "time", "count", "text", "source"}


def test_commands_and_flags():
    actions = {name: command_parser(name)[1]._actions for name in (DEFAULT, *COMMANDS)}
    flags = {
        name: {flag for action in own for flag in action.option_strings} for name, own in actions.items()
    }
    assert flags == {name: own | SHARED for name, own in FLAGS.items()}


def test_the_manual_names_every_command_and_flag():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    promised = {*(f"tuimon {name}" for name in COMMANDS), *SHARED.union(*FLAGS.values()), *RUN, *EVENT}
    assert [word for word in promised if word not in manual] == []


def test_help_and_version(tuimon):
    assert re.fullmatch(r"tuimon \d+\.\d+\S*\n", tuimon("--version").out)
    overview = tuimon("--help")
    assert overview.code == 0
    for name in COMMANDS:
        assert f"\n  {name} " in overview.out
        assert tuimon(name, "--help").out.startswith(f"usage: tuimon {name}")


def test_flags_may_stand_anywhere(tuimon, logs):
    expected = tuimon("check", "logs/bad.log", "logs/good.log", "--ascii")
    assert tuimon("--ascii", "check", "logs/bad.log", "logs/good.log") == expected
    assert tuimon("check", "logs/bad.log", "--ascii", "logs/good.log") == expected
    assert tuimon("--filter", "good", "check", "logs") == tuimon("check", "logs", "--filter", "good")
    assert parse(["--theme", "light", "demo"])[0].__name__ == "tuimon.cli.demo"


def test_a_folder_named_like_a_command_or_a_flag_can_be_read(tuimon, logs):
    for name, argv in (("check", ["./check"]), ("-x", ["ls", "--", "-x"]), ("ls", ["ls", "ls"])):
        logs = logs.rename(name)
        assert "good" in tuimon(*argv).out


@pytest.mark.parametrize(
    "command", [*sorted(set(COMMANDS) - {"demo", "completion", "plot", "report"}), "--ascii"]
)
def test_a_missing_path_is_one_line_and_exit_2(tuimon, logs, command):
    result = tuimon(command, "logs/good.log", "nowhere")
    assert (result.code, result.out) == (2, "")
    assert re.fullmatch(r"tuimon: nowhere: .+\n", result.err)


@pytest.mark.parametrize(
    ("argv", "named"),
    [
        (["ls", "--jsn"], "--jsn"),
        (["export", "--format", "xml"], "xml"),
        (["check", "--on", "fial"], "fial"),
        (["watch", "--exec", " "], "--exec"),
        (["watch", "--exec-timeout", "nan"], "--exec-timeout"),
        (["diff", "logs/good.log"], "two runs"),
        (["ls", "--debug-log", "no/such.txt"], "no/such.txt"),
        (["chek", "logs"], "check"),
        (["ls", "--sort", "lose"], "try loss"),
        (["ls", "--filter", "lr>fast"], "needs a number"),
        (["ls", "--since", "lately"], "lately"),
        (["check", "--require", "status:fnished"], "fnished"),
        (["export", "--series", "loss,bleu"], "bleu"),
        (["export", "--max-points", "2"], "at least 5"),
        (["wait", "--until", "dawn"], "dawn"),
        (["mcp", "-"], "pipe"),
        (["mark", "logs", "--name", "x"], "one run"),
        (["plot", "-o", "a.gif"], ".png"),
        (["plot", "-o", "a.png", "--series", "bleu"], "bleu"),
        (["report", "-o", "no/such.md"], "no/such.md"),
        (["watch", "--notify", "pigeon://key"], "address 1"),
    ],
)
def test_a_wrong_call_is_one_line_and_exit_2(tuimon, logs, argv, named):
    result = tuimon(*argv)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert named in result.err


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_json_contract(tuimon, logs):
    document = strictly(tuimon("export", "logs", "--format", "json").out)
    assert (document["schema"], set(document)) == (1, {"schema", "runs", "skipped"})
    run = document["runs"][0]
    assert set(run) == RUN | {"events"}
    assert set(run["series"][0]) == SERIES | {"step", "epoch", "time", "value"}
    assert {frozenset(event) for event in run["events"]} == {frozenset(EVENT)}
    told = {
        name: run[name] for name in ("name", "path", "status", "cause", "first_line", "step", "total_steps")
    }
    assert list(told.values()) == ["bad", "logs/bad.log", "failed", "oom", 1, 30, 100]

    summary = strictly(tuimon("ls", "logs", "--json").out)["runs"][0]
    figures = {"count": 30, "last": 1.1538, "min": 1.1538, "max": 4.5}
    assert summary.pop("series") == [
        {"name": "loss", "role": "loss", "split": "train", "device": None, **figures}
    ]
    assert summary == {name: run[name] for name in RUN - {"series"}}


def test_files_that_were_passed_over_are_counted_and_listed(tuimon, logs):
    (logs / "names.txt").write_text("cat\ndog\n")
    skipped = [{"path": "logs/names.txt", "reason": "no training was found in it"}]
    assert strictly(tuimon("export", "logs").out)["skipped"] == skipped
    assert strictly(tuimon("ls", "logs", "--json").out)["skipped"] == skipped
    assert tuimon("ls", "logs", "--skipped").out == "logs/names.txt  no training was found in it\n"
    assert tuimon("ls", "logs").err == "tuimon: 1 file passed over; tuimon ls --skipped says why\n"


def test_json_spells_out_what_is_not_finite_and_keeps_every_digit(tuimon, tmp_path):
    values = ["0.123456789012345", "nan", "inf", "-inf", "1e-300"]
    log = written(tmp_path / "a.log", *(f"step {step} loss {value}\n" for step, value in enumerate(values)))
    series = strictly(tuimon("export", log).out)["runs"][0]["series"][0]
    assert series["value"] == [0.123456789012345, "nan", "inf", "-inf", 1e-300]
    assert series["time"] == [None] * 5
    summary = strictly(tuimon("ls", "--json", log).out)["runs"][0]["series"][0]
    assert (summary["min"], summary["max"]) == (1e-300, 0.123456789012345)


def test_the_python_api(logs):
    assert api.__all__ == ["Event", "Run", "Series", "TargetError", "load", "to_pandas"]
    assert list(inspect.signature(api.load).parameters) == ["paths", "reveal_secrets"]
    promised = {
        api.Run: RUN | {"events"},
        api.Series: SERIES | {"step", "epoch", "time", "value"},
        api.Event: EVENT,
    }
    for kind, names in promised.items():
        assert names <= {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
    bad, good = api.load(logs)
    assert (bad.cause, good.config["lr"], good.series[0].value[0]) == ("oom", 0.001, 4.5)
    assert math.isnan(good.series[0].epoch[0])
    with pytest.raises(api.TargetError, match="nowhere"):
        api.load("nowhere")


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr.split()
    )


@pytest.mark.slow
def test_the_core_imports_no_ui():
    modules = imported_by(
        "import importlib, pkgutil, tuimon.core\n"
        "for each in pkgutil.walk_packages(tuimon.core.__path__, 'tuimon.core.'):\n"
        "    importlib.import_module(each.name)"
    )
    assert "tuimon.core.diagnosis.detectors.spike" in modules
    assert not modules & {"textual", "rich", "plotext", "tuimon.ui", "tuimon.cli"}


@pytest.mark.slow
def test_a_command_imports_only_what_it_needs(logs):
    assert not imported_by("from tuimon.cli import main; main(['ls'])") & {
        "textual",
        "rich",
        "plotext",
        "pandas",
        "tuimon.core.engine.monitor",
    }
    assert "numpy" not in imported_by("from tuimon.cli.options import parse; parse([])")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tuimon d", "diff demo"),
        ("tuimon --th", "--theme"),
        ("tuimon watch logs --ex", "--exec --exec-timeout"),
        ("tuimon export --format c", "csv"),
        ("tuimon completion z", "zsh"),
        ("tuimon ls d", ""),
    ],
)
def test_bash_completion(tuimon, typed, offered):
    script = tuimon("completion", "bash").out
    script += f'COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _tuimon; echo "${{COMPREPLY[*]}}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_fish_completion(tuimon):
    if not shutil.which("fish"):
        pytest.skip("fish is not installed")
    script = tuimon("completion", "fish").out + "complete -C 'tuimon export --format c'"
    assert subprocess.check_output(["fish", "--no-config", "-c", script], text=True).split() == ["csv"]
