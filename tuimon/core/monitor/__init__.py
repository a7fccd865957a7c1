"""The engine: takes files through reading, joining and diagnosis to frozen snapshots."""

from tuimon.core.monitor.monitor import Monitor
from tuimon.core.sources.logtext import LogText
from tuimon.core.sources.machine import Gpu, SystemUsage
from tuimon.core.sources.targets import TargetError

__all__ = ["Gpu", "LogText", "Monitor", "SystemUsage", "TargetError"]
