"""What a command can ask of the engine besides its targets."""

from __future__ import annotations

from tuimon.core.frozen import frozen


@frozen(kw_only=True)
class EngineOptions:
    # Add the logs of the user's SLURM jobs.
    slurm: bool = False
    reveal_secrets: bool = False
    use_cache: bool = True
    # Rules that apply besides those of `tuimon.toml`.
    alerts: tuple[str, ...] = ()
    objective: str | None = None
