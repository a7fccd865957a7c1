"""How hard this machine works for a run. None stands for unknown, never for zero."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tuimon.core.frozen import frozen

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")


@frozen(kw_only=True)
class Gpu:
    index: int
    name: str | None = None
    percent: float | None = None
    memory_used: int | None = None
    memory_total: int | None = None


@frozen(kw_only=True)
class SystemUsage:
    """Sizes are in bytes. One busy core is 100 percent, and the first look at a process gives no figure."""

    pid: int | None = None
    cpu_percent: float | None = None
    memory: int | None = None
    disk_free: int | None = None
    disk_total: int | None = None
    gpus: tuple[Gpu, ...] = ()


class Machine:
    def __init__(self) -> None:
        self._process: Process | None = None

    def usage(self, pid: int | None, log: Path | None) -> SystemUsage:
        cpu, memory = self._load(pid) if pid else (None, None)
        disk = None
        with suppress(OSError):
            disk = shutil.disk_usage(log.parent) if log else None
        return SystemUsage(
            pid=pid,
            cpu_percent=cpu,
            memory=memory,
            disk_free=disk.free if disk else None,
            disk_total=disk.total if disk else None,
            gpus=self._gpus(),
        )

    def _load(self, pid: int) -> tuple[float | None, int | None]:
        import psutil

        with suppress(psutil.Error):
            if self._process and self._process.pid == pid:
                return self._process.cpu_percent(), self._process.memory_info().rss
            self._process = psutil.Process(pid)
            self._process.cpu_percent()  # starts the interval
            return None, self._process.memory_info().rss
        return None, None

    @cached_property
    def _nvml(self) -> Any:
        """NVIDIA's library, or None where there is no driver."""
        import pynvml  # type: ignore[import-untyped]

        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            return pynvml
        return None

    def _gpus(self) -> tuple[Gpu, ...]:
        count = self._ask(self._nvml.nvmlDeviceGetCount) if self._nvml else None
        return tuple(map(self._gpu, range(count or 0)))

    def _gpu(self, index: int) -> Gpu:
        nvml = self._nvml
        device = self._ask(nvml.nvmlDeviceGetHandleByIndex, index)
        if device is None:
            return Gpu(index=index)
        use = self._ask(nvml.nvmlDeviceGetUtilizationRates, device)
        memory = self._ask(nvml.nvmlDeviceGetMemoryInfo, device)
        return Gpu(
            index=index,
            name=self._ask(nvml.nvmlDeviceGetName, device),
            percent=use.gpu if use else None,
            memory_used=memory.used if memory else None,
            memory_total=memory.total if memory else None,
        )

    def _ask(self, question: Callable[..., T], *arguments: object) -> T | None:
        """Each figure may be unsupported by itself."""
        with suppress(self._nvml.NVMLError):
            return question(*arguments)
        return None


def is_disk_full(log: Path) -> bool:
    with suppress(OSError):
        disk = shutil.disk_usage(log.parent)
        return disk.total > 0 and disk.free < 1 << 16
    return False
