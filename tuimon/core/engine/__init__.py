"""Reads, joins and diagnoses files into frozen snapshots: live with `Monitor`, or once with `batch`."""

from importlib import import_module
from typing import TYPE_CHECKING

from tuimon.core.io.logtext import LogText
from tuimon.core.io.machine import Gpu, SystemUsage
from tuimon.core.io.targets import TargetError

if TYPE_CHECKING:
    from tuimon.core.engine.monitor import Monitor

__all__ = ["Gpu", "LogText", "Monitor", "SystemUsage", "TargetError"]


def __getattr__(name: str) -> object:
    # A headless command does not need the live engine, and a reader process needs only the tailer.
    if name != "Monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.monitor").Monitor
