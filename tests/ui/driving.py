"""The app without a terminal, driven by keys and read as text."""

import time
from contextlib import asynccontextmanager

from textual import events

from tests.ui.builders import NOW, sweep
from tuimon.ui.app import TuimonApp
from tuimon.ui.view import View

SMALL, LARGE = (80, 24), (160, 45)
DEADLINE = 60


def make_app(monitor=None, view=None, title="logs/", **options):
    return TuimonApp(monitor or sweep(), view or View(), title=title, clock=lambda: NOW, **options)


@asynccontextmanager
async def opened(monitor=None, size=SMALL, view=None, **options):
    async with make_app(monitor, view, **options).run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.until(lambda: user.scene.snapshot)
        yield user


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def scene(self):
        return self.app.board.scene

    @property
    def selected(self):
        return self.scene.run.name

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    def pane(self, name):
        """The rows of one pane, if it is shown."""
        pane = self.app.board.panes[name]
        return ["".join(text for text, _ in line) for line in pane.lines] if pane.display else []

    def row(self, words):
        (found,) = [line for line in self.lines if words in line]
        return found

    async def press(self, *keys):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
            await self.settle()

    async def type(self, text):
        for char in text:
            self.app.post_message(events.Key(char, char))
        await self.settle()

    async def settle(self):
        """Until the layout and the drawing have caught up with the keys."""
        before = None
        while True:
            await self.pilot.pause(0)
            await self.pilot.pause(0)
            now = [(pane.size, pane.lines) for pane in self.app.board.panes.values()]
            if now == before:
                return
            before = now

    async def until(self, holds):
        end = time.monotonic() + DEADLINE
        while not holds():
            assert time.monotonic() < end, f"waited in vain:\n{self.text}"
            await self.pilot.pause(0.005)
        await self.settle()

    async def sees(self, *wanted):
        await self.until(lambda: all(each in self.text for each in wanted))
