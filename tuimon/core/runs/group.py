"""The result of joining: which drafts make up a run, and what part each plays in it."""

from __future__ import annotations

from typing import Literal

from tuimon.core.draft import Draft
from tuimon.core.formats.base import Format
from tuimon.core.frozen import frozen
from tuimon.core.model import Split

# All of a draft, only the closing report of a trial's error, or all but that report.
DraftPart = Literal["whole", "report", "rest"]


@frozen
class MemberRole:
    """What a draft's place among the others says of its series."""

    device: str | None = None
    split: Split | None = None
    # Added to the names of its series.
    suffix: str = ""
    # Whether a later launch has taken over from its file.
    is_past: bool = False
    # Whether its file takes over from an earlier launch.
    resumes: bool = False
    part: DraftPart = "whole"


@frozen
class Member:
    """One draft of a run: the file, and the draft's key in it."""

    source: str
    key: str
    format: Format
    role: MemberRole


MemberDraft = tuple[Member, Draft]


@frozen(kw_only=True)
class Group:
    """The drafts of one run: the leading console, the stores' files as they began, and the rest."""

    id: str
    # The leading file, or the folder of a store.
    path: str
    # The folder that a tool made for the job, which the run is named after.
    job_folder: str | None = None
    members: tuple[Member, ...]
    # The sources of the members that are console logs, those of the last launch first.
    logs: tuple[str, ...]
    # Why each member but the first was joined.
    reasons: tuple[str, ...]
