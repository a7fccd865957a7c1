"""A real sshd on loopback, behind a relay that delays and counts what passes."""

import json
import os
import queue
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from unittest import mock

from benchmarks.bench import TUIMON, Bench, Row, run
from tests.io.servers import Sshd

ROUND_TRIP_SECONDS = 0.08
# So long that little of the time is tuimon's own.
COUNTING_SECONDS = 0.5


def far_host(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(200)
    folders, log = bench.inputs.runs(count, 0.01, in_folder=1), bench.inputs.log("kv", bench.scaled(10))
    with _slow_host() as link:
        began = time.monotonic()
        found = len(json.loads(run(*TUIMON, "ls", "--json", f"box1:{folders}").output)["runs"])
        trips = (time.monotonic() - began) / ROUND_TRIP_SECONDS
        yield Row(
            f"{count} small runs in {count} folders, 80 ms away",
            f"{found} runs in the time of {trips:.0f} round trips, login and start-up included",
            target="all in 125",
            met=found == count and trips <= 125,
        )
        link.seconds = COUNTING_SECONDS
        found = len(json.loads(run(*TUIMON, "ls", "--json", f"box1:{folders}").output)["runs"])
        yield Row(
            "The same, counted at the relay on a link of 500 ms",
            f"{found} runs in {link.trips} round trips, one after another, login included",
            target="all in 125",
            met=found == count and link.trips <= 125,
        )
        link.seconds, shares = ROUND_TRIP_SECONDS, []
        for is_cold in (True, False):
            link.received = 0
            run(*TUIMON, "ls", f"box1:{log}", is_cold=is_cold)
            shares.append(link.received / log.stat().st_size)
        yield Row(
            "Bytes on the link for a text log; on reopening",
            f"{shares[0]:.0%}; {shares[1]:.1%}",
            f"its {bench.scaled(10)} MB",
            "50%; 5%",
            shares[0] <= 0.5 and shares[1] <= 0.05,
        )


class SlowLink:
    """Passes each connection on to a port, with half a round trip's delay in each direction."""

    def __init__(self, listener: socket.socket, port: int) -> None:
        # The bytes that came from the host.
        self.received = 0
        self.seconds = ROUND_TRIP_SECONDS
        # On the latest connection, the longest chain of requests that each followed an answer to the last.
        self.trips = 0
        self._trips_at_host = 0
        Thread(target=self._accept, args=(listener, port), daemon=True).start()

    def _accept(self, listener: socket.socket, port: int) -> None:
        with suppress(OSError):
            while True:
                client, host = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self.trips = self._trips_at_host = 0
                for source, sink in ((client, host), (host, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    on_the_way = queue.SimpleQueue()
                    Thread(target=self._take, args=(source, on_the_way, source is host), daemon=True).start()
                    Thread(target=self._deliver, args=(on_the_way, sink, source is host), daemon=True).start()

    def _take(self, source: socket.socket, on_the_way: queue.SimpleQueue, is_answer: bool) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.received += len(data) if is_answer else 0
                trip = self._trips_at_host if is_answer else self.trips + 1
                on_the_way.put((time.monotonic() + self.seconds / 2, trip, data))
        on_the_way.put(None)

    def _deliver(self, on_the_way: queue.SimpleQueue, sink: socket.socket, is_answer: bool) -> None:
        with suppress(OSError):
            for due, trip, data in iter(on_the_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                if is_answer:
                    self.trips = trip
                else:
                    self._trips_at_host = trip
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def _slow_host() -> Iterator[SlowLink]:
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        server, configuration = Sshd(Path(name)), Path(name, "ssh_config")
        # ssh takes the first value that it finds.
        configuration.write_text(f"Port {listener.getsockname()[1]}\n{configuration.read_text()}")
        server.start()
        try:
            with mock.patch.dict(os.environ, PATH=f"{server.bin}:{os.environ['PATH']}"):
                yield SlowLink(listener, server.port)
        finally:
            server.stop()
