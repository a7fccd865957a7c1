import asyncio
import inspect
import logging
import time

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs `async def` tests."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(autouse=True)
def _utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(autouse=True)
def faults():
    """The app survives a bug in a pane or a key. A test must not."""
    caught, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: caught.append(record.exc_info[1])
    logging.getLogger("tuimon").addHandler(handler)
    yield caught
    logging.getLogger("tuimon").removeHandler(handler)
    if caught:
        raise caught[0]
