"""Stops runs at the user's word: works out what would be signalled or cancelled, and then does just that.

`plan_stop` changes nothing. The caller shows its result, and calls `carry_out` once the user has confirmed.
"""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

import psutil

from tuimon.core.engine.batch import load_catalog
from tuimon.core.engine.catalog import Catalog, sources_of
from tuimon.core.engine.options import EngineOptions
from tuimon.core.frozen import frozen
from tuimon.core.io import discovery
from tuimon.core.io.files import reason
from tuimon.core.io.job_processes import SHELLS, job_root, process_tree, written_files
from tuimon.core.io.targets import TargetError, Targets
from tuimon.core.io.writers import OpenFiles
from tuimon.core.model import OPEN_STATUSES, Run
from tuimon.core.plain import plain
from tuimon.core.secrets import masked_text
from tuimon.core.wording import shortened

# These hold a log open for a training, and are not it.
_NOT_TRAINERS = re.compile(
    r"tee|cat|ts|tail|script|tmux.*|screen|sshd.*|slurmstepd|wandb-(?:core|service).*|gpu_stats"
)
_JOB_ID = re.compile(r"\d+(?:[_+]\d+)?")
_SCANCEL_SECONDS = 20


@frozen
class StopAction:
    """One process to signal or one SLURM job to cancel, and the runs that this ends."""

    runs: tuple[Run, ...]
    description: str
    # It remembers its start time, so that a later process with the same id is not taken for it.
    process: psutil.Process | None = None
    job_id: str | None = None


@dataclass
class StopPlan:
    actions: list[StopAction] = field(default_factory=list)
    # The runs that cannot be stopped, each with the reason.
    refusals: list[tuple[Run, str]] = field(default_factory=list)
    # The chosen runs that have ended already.
    ended: list[Run] = field(default_factory=list)


class _Refused(Exception):
    pass


def plan_stop(catalog: Catalog, chosen: Sequence[Run]) -> StopPlan:
    """This looks at processes and may read files, so it can block."""
    plan, open_files = StopPlan(), OpenFiles()
    active = [run for run in chosen if run.status in OPEN_STATUSES or run.writer_pid]
    plan.ended = [run for run in chosen if run not in active]
    by_subject: dict[psutil.Process | str, list[Run]] = {}
    for run in active:
        try:
            by_subject.setdefault(_subject_of(catalog, run, open_files), []).append(run)
        except _Refused as error:
            plan.refusals.append((run, str(error)))
    for subject, runs in by_subject.items():
        try:
            plan.actions.append(_action_for(catalog, subject, runs, chosen))
        except _Refused as error:
            plan.refusals += [(run, str(error)) for run in runs]
    return plan


def carry_out(action: StopAction, signal_number: signal.Signals | None = None) -> str | None:
    """Returns why it failed, or None. With no signal named, a process gets SIGTERM and a job is cancelled."""
    if action.process is None:
        return _cancel_job(action.job_id or "", signal_number)
    try:
        _check_owner(action.process)
        # psutil refuses if the id now belongs to another process.
        action.process.send_signal(signal_number or signal.SIGTERM)
    except psutil.NoSuchProcess:
        return "the process has ended"
    except psutil.Error:
        return "you may not signal the process"
    except _Refused as error:
        return str(error)
    return None


def _subject_of(catalog: Catalog, run: Run, open_files: OpenFiles) -> psutil.Process | str:
    """The process to signal, or the id of the job to cancel."""
    if run.job and run.job.exit_code is None:
        if not _JOB_ID.fullmatch(run.job.id):
            raise _Refused(f"{run.job.id} stands for several jobs; use scancel")
        return run.job.id
    location = catalog.location_of(run)
    if location and location.files.prefix.endswith("/"):
        raise _Refused("its log is in a bucket, which does not say where it runs")
    if location and location.files.prefix:
        raise _Refused(f"it runs on {location.files.prefix.removesuffix(':')}; run tuimon there to stop it")
    if location and location.files.local_path(location.path) is None:
        raise _Refused("it is piped into tuimon; Ctrl-C stops the pipeline")
    if run.writer_pid is None:
        raise _Refused("no process of this machine has its log open; for a SLURM job, add --slurm")
    try:
        writer = psutil.Process(run.writer_pid)
        _check_writes(writer, _paths_of(catalog, [run]), open_files)
        root = job_root(writer)
        _check_owner(root)
        if _NOT_TRAINERS.fullmatch(root.name()):
            raise _Refused(f"only {root.name()} is known to write its log, and that is not the training")
    except psutil.Error:
        raise _Refused("its process has ended, or is not yours") from None
    return root


def _action_for(
    catalog: Catalog, subject: psutil.Process | str, runs: list[Run], chosen: Sequence[Run]
) -> StopAction:
    others = [
        run
        for run in catalog.snapshot.runs
        if run.status in OPEN_STATUSES and run.id not in {each.id for each in chosen}
    ]
    if isinstance(subject, str):
        _refuse_for([run.name for run in others if run.job and run.job.id == subject], f"job {subject}")
        return StopAction(tuple(runs), f"cancel SLURM job {subject}", job_id=subject)
    tree = process_tree(subject)
    pids = {process.pid for process in tree}
    if os.getpid() in pids:
        raise _Refused(f"process {subject.pid} also runs tuimon")
    _refuse_for([run.name for run in others if run.writer_pid in pids], f"process {subject.pid}")
    _refuse_for(_other_runs_written(tree, _paths_of(catalog, chosen)), f"process {subject.pid}")
    try:
        if subject.name() in SHELLS and len(tree) > 1:
            raise _Refused(
                f"only the shell {subject.pid} is known to write its log, and that is not the training"
            )
        command = shortened(plain(masked_text(shlex.join(subject.cmdline()))), 100)
    except psutil.Error:
        raise _Refused("its process has ended") from None
    return StopAction(tuple(runs), f"signal process {subject.pid}: {command}", process=subject)


def _refuse_for(names: list[str], subject: str) -> None:
    if names:
        listed = ", ".join(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])
        raise _Refused(f"{subject} also writes {listed}, which you did not choose")


def _other_runs_written(tree: Sequence[psutil.Process], chosen_paths: set[str]) -> list[str]:
    """The runs in the other files that these processes write, which need not be watched at all."""
    written = {path for process in tree for path in written_files(process)} - chosen_paths
    others = [path for path in written if discovery.is_wanted_file(os.path.basename(path), ())]  # noqa: PTH119
    if not others:
        return []
    try:
        # The chosen files are read too, so that those which belong with them are joined to them.
        with closing(Targets([path for path in (*chosen_paths, *others) if os.path.isfile(path)])) as targets:  # noqa: PTH113
            catalog = load_catalog(targets, EngineOptions())
    except TargetError as error:
        raise _Refused(f"cannot tell what else the process writes: {error}") from None
    runs = (run for run in catalog.snapshot.runs if run.series and run.status in OPEN_STATUSES)
    return [run.path for run in runs if chosen_paths.isdisjoint(_paths_of(catalog, [run]))]


def _paths_of(catalog: Catalog, runs: Sequence[Run]) -> set[str]:
    sources = (
        source for run in runs if run.id in catalog.groups for source in sources_of(catalog.groups[run.id])
    )
    return {catalog.files[source].spec.location.id for source in sources if source in catalog.files}


def _check_writes(writer: psutil.Process, paths: set[str], open_files: OpenFiles) -> None:
    """The id was noted a while ago, and may since have gone to another process."""
    if not any(writer in (open_files.writers(path, since=0) or ()) for path in paths):
        raise _Refused(f"process {writer.pid} no longer writes its log")


def _check_owner(process: psutil.Process) -> None:
    if process.uids().real != os.getuid():
        raise _Refused(f"process {process.pid} belongs to another user")


def _cancel_job(job_id: str, signal_number: signal.Signals | None) -> str | None:
    command = ["scancel", f"--user={os.getuid()}"]
    if signal_number:
        command += ["--full", f"--signal={signal_number.name.removeprefix('SIG')}"]
    # A user's own defaults for scancel could widen what it cancels, or make it ask.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SCANCEL_")}
    try:
        done = subprocess.run(
            [*command, job_id],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_SCANCEL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"scancel did not answer in {_SCANCEL_SECONDS} s"
    except OSError as error:
        return f"scancel: {reason(error)}"
    return plain(done.stderr.decode(errors="replace").strip()) or (
        "scancel failed" if done.returncode else None
    )
