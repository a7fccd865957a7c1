"""What the scheduler and the tracker report about the end of a run."""

from __future__ import annotations

from tuimon.core.diagnosis.ending import CAUSE_WORDS, FailureEvidence
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.frozen import frozen
from tuimon.core.model import Cause, Job

QUEUED_STATES = ("PENDING", "CONFIGURING", "REQUEUED", "SUSPENDED", "REQUEUE_HOLD")
_JOB_CAUSES: dict[str, Cause] = {
    "TIMEOUT": "time_limit",
    "DEADLINE": "time_limit",
    "PREEMPTED": "preempted",
    "OUT_OF_MEMORY": "oom",
    "CANCELLED": "killed",
    "NODE_FAIL": "killed",
    "BOOT_FAIL": "killed",
    "FAILED": "exception",
}
_JOB_REASONS = {"CANCELLED": "the job was cancelled", "NODE_FAIL": "its node failed"}
_HARMLESS_AT_EXIT: tuple[Cause, ...] = ("time_limit", "preempted", "killed", "interrupted")


@frozen
class SuccessReport:
    """A weak sign: MLflow writes FINISHED after a crash, and a script that ends in `echo` is COMPLETED."""

    # The text of the `finish` event, if the report is believed.
    reason: str
    # How the verdict quotes the report, if it is not.
    claim: str


_TRACKER_SUCCESS = SuccessReport("the tracker closed the run", "the tracker says finished")
_JOB_SUCCESS = SuccessReport("the job completed", "SLURM says COMPLETED")


def reported_failure(run: RunData, job: Job | None) -> FailureEvidence | None:
    if job and job.state in _JOB_CAUSES:
        cause = _JOB_CAUSES[job.state]
        reason = _JOB_REASONS.get(job.state, CAUSE_WORDS[cause])
        if job.state == "FAILED" and job.exit_code:
            reason += f" (exit code {job.exit_code})"
    elif run.draft.ending and run.draft.ending != "finished" and run.draft.ending != "pruned":
        cause = run.draft.ending
        reason = CAUSE_WORDS[cause]
    else:
        return None
    return FailureEvidence(
        event=run.event_at_end("fail", reason),
        cause=cause,
        follows_finish=True,
        is_harmless_at_exit=cause in _HARMLESS_AT_EXIT,
    )


def reported_success(run: RunData, job: Job | None) -> SuccessReport | None:
    if run.draft.ending == "finished":
        return _TRACKER_SUCCESS
    return _JOB_SUCCESS if job and job.state == "COMPLETED" else None
