"""A process that ends while no tuimon is looking."""

import os
import time

import pytest

from tests.cli.test_stop import training
from tests.engine.watching import catalog_of
from tests.io.following import append


def status_of(log, **options):
    (run,) = catalog_of(log, **options).snapshot.runs
    return run.status


def write_more(log, step, age):
    append(log, f"step {step}/100 loss 0.1\n".encode())
    os.utime(log, (time.time() - age,) * 2)


@pytest.fixture
def abandoned(tmp_path):
    """The log of a process that tuimon saw at work, and that was then killed."""
    with training(tmp_path, "a.log") as process:
        assert status_of(tmp_path / "a.log") == "running"
        process.kill()
        process.wait()
    return tmp_path / "a.log"


def test_its_run_has_stopped_until_something_else_writes_the_log(abandoned):
    assert (status_of(abandoned), status_of(abandoned, use_cache=False)) == ("stopped", "running")
    write_more(abandoned, 21, age=0)
    assert status_of(abandoned) == "running"


@pytest.mark.parametrize(("age", "status"), [(0, "running"), (120, "stopped")])
def test_output_that_tuimon_did_not_see_coming_must_have_ceased(abandoned, age, status):
    write_more(abandoned, 21, age)
    assert status_of(abandoned) == status


def test_a_relaunch_elsewhere_is_not_taken_for_the_process_that_was_known_to_have_ended(abandoned):
    write_more(abandoned, 21, age=300)
    assert status_of(abandoned) == "stopped"
    write_more(abandoned, 22, age=120)
    assert status_of(abandoned) == "running"
