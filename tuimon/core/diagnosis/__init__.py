"""From a run's series and notes to its events, status and verdict."""

from tuimon.core.diagnosis.diagnostician import Diagnosis, Diagnostician

__all__ = ["Diagnosis", "Diagnostician"]
