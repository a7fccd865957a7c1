"""The text of a message about events, for a chat or a mail."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from tuimon.core.brief import event_text, location
from tuimon.core.engine.excerpts import LogLine
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, Run
from tuimon.core.plain import plain
from tuimon.core.wording import count, plural, shortened

# Discord takes 2,000 characters, which is the least of the common services.
_MOST_CHARACTERS = 1800
_LINE_CHARACTERS = 160
# What a chat would take for a mention, a link or markup. An invisible space after it keeps it text.
_ACTIVE_SIGNS = re.compile(r"@(?=\w)|<(?=[!@#/\w])|\](?=\()|`")


@frozen
class Notice:
    run: Run
    event: Event
    evidence: Sequence[LogLine] = ()


def latest_of_each_run(notices: Sequence[Notice]) -> list[Notice]:
    return list({notice.run.id: notice for notice in notices}.values())


def message(notices: Sequence[Notice], host: str) -> tuple[str, str]:
    """The title and the body. Each run is told once, by its latest event."""
    latest = latest_of_each_run(notices)
    if len(latest) == 1:
        (notice,) = latest
        title = f"{notice.run.name} {_outcome(notice)}"
        earlier = [event_text(each.event) for each in notices[:-1][-3:]]
        lines = [notice.run.verdict, *earlier, *_details(notice)]
    else:
        tally = Counter(map(_outcome, latest))
        title = ", ".join(f"{count(runs)} {outcome}" for outcome, runs in tally.most_common())
        latest.sort(key=lambda notice: notice.run.status != "failed")
        lines = [f"{each.run.name}: {_summary(each)}" for each in latest]
    return _escaped(f"tuimon on {host}: {title}"), _fitted([_escaped(line) for line in lines])


def _outcome(notice: Notice) -> str:
    return notice.run.status if notice.event == notice.run.evidence else f"with {notice.event.kind}"


def _summary(notice: Notice) -> str:
    return notice.run.verdict if notice.event == notice.run.evidence else event_text(notice.event)


def _details(notice: Notice) -> list[str]:
    lines = [] if notice.event == notice.run.evidence else [event_text(notice.event)]
    lines.append(location(notice.event) or notice.run.path)
    return [*lines, *(f"| {line.text}" for line in notice.evidence)]


def _escaped(line: str) -> str:
    return _ACTIVE_SIGNS.sub("\\g<0>\u200b", shortened(plain(line), _LINE_CHARACTERS))


def _fitted(lines: list[str]) -> str:
    kept = list(lines)
    while sum(len(line) + 1 for line in kept) > _MOST_CHARACTERS:
        kept.pop()
    rest = [f"and {plural(len(lines) - len(kept), 'more line')}"] if len(kept) < len(lines) else []
    return "\n".join([*kept, *rest])
