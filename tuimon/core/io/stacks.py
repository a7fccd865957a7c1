"""Shows where a local job's Python processes are, through py-spy.

It reads their memory and never pauses them.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tuimon.core.frozen import frozen
from tuimon.core.io.job_processes import job_root, process_tree, rank_of
from tuimon.core.plain import plain

_TIMEOUT = 10
_MAX_PROCESSES = 128
_PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


class StacksError(Exception):
    """No stack can be shown. The message says why, for the user."""


@frozen
class StackFrame:
    function: str
    file: str
    line: int


@frozen
class StackGroup:
    """Processes whose main threads are at the same place, or that cannot be read for the same reason."""

    # Such as `rank 3 (pid 4012)`.
    processes: tuple[str, ...]
    # The innermost first.
    frames: tuple[StackFrame, ...] = ()
    problem: str | None = None


def job_stacks(writer_pid: int | None) -> list[StackGroup]:
    """The stacks of the writer's job, the rarest first, since the odd one out is the likely cause of a hang.

    This blocks for about a tenth of a second a process. Raises StacksError.
    """
    if writer_pid is None:
        raise StacksError("no process of this machine is known to write this run")
    program = shutil.which(
        "py-spy", path=os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path()))
    )
    if program is None:
        raise StacksError("py-spy is not installed; install tuimon with its `stacks` extra")
    try:
        processes = [each for each in process_tree(job_root(psutil.Process(writer_pid))) if _is_python(each)]
    except psutil.Error:
        raise StacksError("the process has ended") from None
    if not processes:
        raise StacksError("the job has no Python process that you may inspect")
    # Ranks come before their workers, so that a large job shows all of those.
    labelled = sorted(((_label(each), each.pid) for each in processes), key=lambda pair: "worker" in pair[0])
    alike: dict[tuple[StackFrame, ...] | str, list[str]] = defaultdict(list)
    for label, pid in labelled[:_MAX_PROCESSES]:
        alike[_main_stack(program, pid)].append(label)
    for label, _ in labelled[_MAX_PROCESSES:]:
        alike[f"not read: past the limit of {_MAX_PROCESSES} processes"].append(label)
    groups = [
        StackGroup(tuple(labels), problem=key) if isinstance(key, str) else StackGroup(tuple(labels), key)
        for key, labels in alike.items()
    ]
    if not any(group.frames for group in groups):
        raise StacksError(groups[0].problem or "py-spy found no stack")
    return sorted(groups, key=lambda group: (not group.processes[0].startswith("rank"), len(group.processes)))


def _is_python(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return Path(process.exe()).name.startswith("python")
    return False


def _label(process: psutil.Process) -> str:
    rank = rank_of(process)
    if rank is None:
        return f"pid {process.pid}"
    with suppress(psutil.Error):
        parent = process.parent()
        if parent and _is_python(parent) and rank_of(parent) == rank:
            return f"worker of rank {rank} (pid {process.pid})"
    return f"rank {rank} (pid {process.pid})"


def _main_stack(program: str, pid: int) -> tuple[StackFrame, ...] | str:
    """The frames of the main thread, or why they cannot be had."""
    command = [program, "dump", "--json", "--nonblocking", "--pid", str(pid)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False
        )
        if done.returncode:
            return _refusal(done.stderr.decode(errors="replace"))
        threads = json.loads(done.stdout)
        # Without pausing, py-spy may not learn the system's thread ids. It lists the oldest thread last.
        main = next((each for each in threads if each.get("thread_name") == "MainThread"), threads[-1])
        return tuple(
            StackFrame(plain(each["name"]), plain(each["filename"]), each["line"]) for each in main["frames"]
        )
    except subprocess.TimeoutExpired:
        return f"py-spy did not answer in {_TIMEOUT} s"
    except (OSError, ValueError, LookupError, TypeError):
        return "py-spy gave no stack"


def _refusal(message: str) -> str:
    if "permission" not in message.lower():
        return plain(f"py-spy: {message.strip().partition(chr(10))[0]}")
    with suppress(OSError):
        if _PTRACE_SCOPE.read_text().strip() != "0":
            return "this system lets only root read other processes (kernel.yama.ptrace_scope is not 0)"
    return "you may not read this process; in a container, that takes the SYS_PTRACE capability"
