"""MLflow's file store: a folder for each run, with a file for each metric and each parameter."""

from __future__ import annotations

import math
import re
from pathlib import PurePosixPath

from tuimon.core import limits
from tuimon.core.draft import Draft, Ending
from tuimon.core.formats.base import Format, Origin
from tuimon.core.formats.config import DocumentReader, literal, parse_yaml
from tuimon.core.formats.lines import LineReader

ENDINGS: dict[str, Ending] = {
    "FINISHED": "finished",
    "FAILED": "exception",
    "KILLED": "killed",
}
_STATUS_CODES = {"3": "FINISHED", "4": "FAILED", "5": "KILLED"}
# `<experiment>/<run>/...`. Other trackers name folders with 32 hex digits too, but not under a number.
_IN_RUN = re.compile(r"((?:^|.*/)\d+/[0-9a-f]{32})/(.+)")
_IN_STORE = re.compile(r"(?:^|/)mlruns/(?:\d+|\.trash|models)/|/\d+/[0-9a-f]{32}/(?:tags|inputs|outputs)/")
_META_FIELD = re.compile(r"^(\w+): (.*?)\r?$", re.MULTILINE)


def _inside_run(path: PurePosixPath) -> str:
    """The path below its run's folder. Empty if it is in none."""
    found = _IN_RUN.fullmatch(str(path))
    return found[2] if found and ".trash" not in path.parts else ""


def _run_folder(path: PurePosixPath) -> PurePosixPath:
    return path.parents[_inside_run(path).count("/")]


def _key(origin: Origin, folder: str) -> str:
    """The name of a metric or a parameter: its path below `folder`, since a name's slashes are folders."""
    path = PurePosixPath(origin.local_path or origin.source)
    return (_inside_run(path) or str(path)).split(f"{folder}/", 1)[-1]


def is_bookkeeping(path: PurePosixPath) -> bool:
    """Tags, artifacts, models, traces and deleted runs."""
    return bool(_IN_STORE.search(str(path))) and not any(
        each.claims(path, b"") for each in (MLFLOW_METRIC, MLFLOW_RUN_FIELD)
    )


def is_system_metric(name: str) -> bool:
    """Such a metric counts its own samples in place of the run's steps."""
    return name.startswith("system/")


class MetricReader(LineReader):
    """Lines of `milliseconds value [step [dataset digest]]`."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._name = _key(origin, "metrics")
        self._has_steps = not is_system_metric(self._name)

    def _read_line(self, line: bytes) -> None:
        fields = line.split()
        if len(fields) not in (2, 3, 5):
            raise ValueError("not a point")
        step = float(int(fields[2])) if len(fields) > 2 else 0.0
        self._add_point(
            self._name, step if self._has_steps else math.nan, int(fields[0]) / 1000, float(fields[1])
        )

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        # A line that was cut before its step would pass for one at step 0.
        if not (is_final and len(self._tail.split()) > 2):
            return [Draft(series=self._series.series())]
        # A copy takes the unfinished line, which may yet go on.
        copy = MetricReader(self.origin)
        copy.restore(self.save())
        copy.feed(b"\n")
        return copy.drafts(modified)


class RunFieldReader(DocumentReader):
    """A parameter, or the run's name and status."""

    def parse(self, data: bytes) -> list[Draft]:
        text = data.decode(errors="replace")
        inside = _inside_run(self.path) or self.path.name
        if inside == "tags/mlflow.runName":
            return [Draft(name=text)]
        if inside != "meta.yaml":
            return [Draft(config={_key(self.origin, "params"): literal(text)})]
        # It is flat, and a YAML parser would cost more than all the rest of a run.
        meta = dict(_META_FIELD.findall(text))
        status = _STATUS_CODES.get(meta.get("status", ""), "")
        is_deleted = meta.get("lifecycle_stage") == "deleted"
        return [Draft(ending=ENDINGS.get(status), deleted=is_deleted, experiment=self._experiment())]

    def _experiment(self) -> str | None:
        """The name in the experiment's own `meta.yaml`, which is out of reach on another host."""
        if self.origin.local_path is None:
            return None
        try:
            with (self.origin.local_path.parent.parent / "meta.yaml").open("rb") as file:
                text = file.read(limits.CONFIG_BYTES).decode(errors="replace")
            name = dict(_META_FIELD.findall(text)).get("name", "")
            return (str(parse_yaml(name.encode())) if name.startswith(("'", '"')) else name) or None
        except (OSError, ValueError):
            return None


MLFLOW_METRIC = Format(
    name="MLflow",
    claims=lambda path, head: _inside_run(path).startswith("metrics/"),
    reader=MetricReader,
    kind="tracker",
    home=_run_folder,
    has_run_id=True,
)
MLFLOW_RUN_FIELD = Format(
    name="MLflow",
    claims=lambda path, head: bool(
        re.fullmatch(r"params/.+|meta\.yaml|tags/mlflow\.runName", _inside_run(path))
    ),
    reader=RunFieldReader,
    access="rewrite",
    kind="tracker",
    home=_run_folder,
    has_run_id=True,
)
