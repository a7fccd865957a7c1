"""Random things happen to a log. The monitor must show one run with every step that was written, once."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.engine.watching import steps
from tests.io.following import append, lines, rotate, write_at
from tuimon.core.engine import Monitor

pytestmark = pytest.mark.slow


class Operations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.log = self.folder / "train.log"
        self.monitor = Monitor([str(self.folder)])
        self.written = self.renames = 0

    def teardown(self):
        try:
            self.look()
        finally:
            self.monitor.close()
            shutil.rmtree(self.folder)

    def next_lines(self, count):
        self.written += count
        return lines(self.written - count + 1, self.written)

    @initialize()
    def start(self):
        append(self.log, self.next_lines(10))
        self.look()

    @rule()
    def look(self):
        (run,) = self.monitor.read_all().runs
        assert steps(run) == list(range(1, self.written + 1))
        assert list(run.series[0].value) == [round(1 / step, 6) for step in steps(run)]
        last_line = lines(self.written, self.written)
        if self.log.read_bytes().endswith(last_line):
            assert self.monitor.log(run.logs[0]).read(int(run.series[0].offset[-1]), 99) == last_line

    @rule(count=st.integers(1, 60))
    def write(self, count):
        append(self.log, self.next_lines(count))

    @rule(count=st.integers(1, 3), cut=st.integers(0, 70), as_zeros=st.booleans())
    def write_in_two_parts(self, count, cut, as_zeros):
        start, data = self.log.stat().st_size, self.next_lines(count)
        append(self.log, data[:cut].ljust(len(data) * as_zeros, b"\0"))
        self.monitor.read_all()
        write_at(self.log, start, data)

    @rule(copy=st.booleans(), compress=st.booleans())
    def rotate(self, copy, compress):
        rotate(self.log, copy=copy, compress=compress)

    @rule(count=st.integers(1, 60))
    def replace_by_a_longer_copy(self, count):
        copy = self.folder / ".train.log.tmp"
        copy.write_bytes(self.log.read_bytes() + self.next_lines(count))
        copy.replace(self.log)

    @rule(count=st.integers(1, 60), delete=st.booleans(), is_seen_gone=st.booleans())
    def overwrite(self, count, delete, is_seen_gone):
        self.look()  # nothing can save what is destroyed unseen
        self.log.unlink() if delete else os.truncate(self.log, 0)
        if is_seen_gone:
            self.monitor.read_all()
        append(self.log, self.next_lines(count))

    @precondition(lambda self: self.log.stat().st_size)
    @rule(count=st.integers(0, 5), is_seen_gone=st.booleans())
    def move_aside(self, count, is_seen_gone):
        self.look()
        self.write(count)
        self.renames += 1
        self.log.rename(self.folder / f"old{self.renames}.log")
        if is_seen_gone:
            self.monitor.read_all()
        self.write(3)
        self.look()


TestOperations = Operations.TestCase
TestOperations.settings = settings(
    max_examples=25,
    stateful_step_count=20,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],
)
