"""`watch --notify`, through the real apprise, to a server on loopback."""

import json
import os
import queue
import socket
import subprocess
import threading
from base64 import b64decode
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote_plus

import pytest
import requests
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message

import tuimon as api
from tests.cli.calling import started
from tests.diagnosis.logs import raised, training, written
from tests.io.servers import free_port
from tuimon.cli import notifier
from tuimon.core.notices import Notice, message

pytestmark = pytest.mark.slow


@pytest.fixture
def service(monkeypatch):
    """Its `messages` are those that it accepted. It refuses the first `refusals`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.refusals -= 1
            self.send_response(503 if server.refusals >= 0 else 200)
            self.end_headers()
            self.wfile.write(b"ok" if self.path.startswith("/services") else b'{"ok": true, "code": 0}')
            if server.refusals < 0:
                server.messages.put(json.loads(body) if "private-key" in self.path else (self.path, body))

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.refusals = queue.Queue(), 0
        server.url = f"json://127.0.0.1:{server.server_port}/private-key"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_death_is_sent_with_its_host_run_evidence_and_chart(tmp_path, service):
    written(Path(os.environ["XDG_CONFIG_HOME"], "tuimon/tuimon.toml"), f'notify = ["{service.url}"]\n')
    log = written(tmp_path / "wide.log", training(), age=0)
    with started("watch", tmp_path, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert b"watching 1 run" in process.stderr.readline()
        with log.open("a") as file:
            file.write(
                "Saved model to a.pt\n" + raised("KeyError: @everyone <!channel> HF_TOKEN=hunter2hunter2")
            )
        sent = service.messages.get(timeout=120)
    assert sent["title"] == f"tuimon on {socket.gethostname()}: wide failed"
    assert all(part in sent["message"] for part in ("failed at step 30", "wide.log:", "|     step()"))
    assert not any(part in sent["message"] for part in ("hunter", "@everyone", "<!channel>", "checkpoint at"))
    assert b64decode(sent["attachments"][0]["base64"]).startswith(b"\x89PNG")


def deaths(folder, count):
    for number in range(count):
        written(folder / f"run-{number}.log", raised("ValueError: " + "no " * 60))
    return [Notice(run, run.evidence) for run in api.load(*folder.iterdir())]


def test_a_storm_is_one_message_and_a_refusal_is_reported_and_tried_again(
    tmp_path, service, monkeypatch, capfd
):
    monkeypatch.setattr(notifier, "GATHER_SECONDS", 1.0)
    monkeypatch.setattr(notifier, "RETRY_SECONDS", (0.01,))
    service.refusals, notices = 2, deaths(tmp_path, 5)
    sender = notifier.Notifier([service.url])
    for notice in notices:
        sender.add(notice)
    sent = service.messages.get(timeout=60)
    sender.close()
    assert (sent["title"].endswith("5 failed"), service.messages.empty()) == (True, True)
    errors = capfd.readouterr().err
    assert (errors.count("not delivered; trying again"), "private-key" in errors) == (2, False)


def test_what_waits_at_the_end_is_sent_or_reported(tmp_path, service, monkeypatch, capfd):
    monkeypatch.setattr(notifier, "RETRY_SECONDS", (0.01,))
    (notice,) = deaths(tmp_path, 1)
    for service.refusals in (99, 0):
        sent_at_once(service.url, notice)
    assert (capfd.readouterr().err.count("1 notice not delivered"), service.messages.qsize()) == (1, 1)


def sent_at_once(url, notice):
    sender = notifier.Notifier([url])
    sender.add(notice)
    sender.close()


@pytest.mark.parametrize(
    ("url", "takes_a_chart"),
    [
        ("slack://T000/B000/XXXX", False),
        (f"discord://{'1' * 24}/{'a' * 64}", True),
        (f"tgram://123456789:{'a' * 30}/42", True),
        ("feishu://abc123", False),
        ("ntfy://topic", True),
    ],
    ids=lambda each: str(each).split(":")[0],
)
def test_each_chat_gets_the_verdict_and_a_chart_if_it_takes_one(
    tmp_path, service, monkeypatch, capfd, url, takes_a_chart
):
    send = requests.Session.send

    def send_to_loopback(session, request, **options):
        request.url = f"http://127.0.0.1:{service.server_port}{request.path_url}"
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send_to_loopback)
    (run,) = api.load(written(tmp_path / "wide.log", training(), raised("KeyError: <b>bold</b>")))
    sent_at_once(url, Notice(run, run.evidence))
    received = b"".join(unquote_plus(path).encode() + body for path, body in service.messages.queue)
    text = unquote_plus(received.decode(errors="replace")).replace("&nbsp;", " ").replace("\\u00a0", " ")
    assert ("wide failed" in text, "failed at step 30" in text, "<b>bold" in text) == (True, True, False)
    assert (b"\x89PNG" in received, capfd.readouterr().err) == (takes_a_chart, "")


def test_a_mail_has_the_verdict_and_the_chart(tmp_path):
    mails = []

    class Inbox(Message):
        def handle_message(self, message):
            mails.append(message)

    server = Controller(Inbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    try:
        (run,) = api.load(written(tmp_path / "wide.log", training(), raised("KeyError: 'x'")))
        url = f"mailto://127.0.0.1:{server.port}?from=tuimon@example.org&to=me@example.org"
        sent_at_once(url, Notice(run, run.evidence))
    finally:
        server.stop()
    (mail,) = mails
    contents = b"".join(part.get_payload(decode=True) or b"" for part in mail.walk())
    assert "wide failed" in str(make_header(decode_header(mail["Subject"])))
    assert (b"failed at step 30" in contents, b"\x89PNG" in contents) == (True, True)


def test_a_message_fits_any_chat_and_counts_the_rest(tmp_path):
    _, body = message(deaths(tmp_path, 30), "box")
    *told, rest = body.splitlines()
    assert (len(body) < 1900, rest) == (True, f"and {30 - len(told)} more lines")


def test_a_watched_folder_cannot_say_where_notices_go(tuimon, logs):
    written(logs / "tuimon.toml", 'notify = ["json://127.0.0.1:9"]\n')
    assert "only your own" in tuimon("ls", "logs").err
