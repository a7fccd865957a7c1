"""Files on another machine: SFTP through the system's `ssh`, whose configuration and checks all apply."""

from __future__ import annotations

import errno
import re
import socket
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Lock

from tuimon.core.io import sftp
from tuimon.core.io.files import Files, FolderEntry, ReadAt, Stat, reason
from tuimon.core.io.sftp import Answer, Attributes, PacketType, SftpClient

_LONGEST_RETRY_SECONDS = 30
_OPTIONS = (
    "ClearAllForwardings=yes",
    "Compression=yes",
    "ConnectTimeout=15",
    # A shared connection is used but never offered, as with sftp: quitting would cut whoever had joined it.
    "ControlMaster=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ServerAliveCountMax=3",
    "ServerAliveInterval=5",
)
# After a jump host or a proxy fails, ssh ends with these, which hide the reason on the line before.
_GENERIC_FAILURE = re.compile(
    r"kex_exchange_identification:|Connection (?:closed|reset) by UNKNOWN|stdio forwarding failed|Warning:"
)


class RemoteFiles(Files):
    """One connection, shared by all threads.

    It is made at once, so that ssh can prompt. If it drops it is made again, without prompts.
    """

    # Threads spend their time waiting for the network. If one blocks all do, so more would not help.
    concurrency = max_concurrency = 64

    def __init__(self, host: str) -> None:
        self.prefix = f"{host}:"
        self._host = host
        # Guards the attributes below, and is held while reconnecting.
        self._lock = Lock()
        self._ssh: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._failure = ""
        self._retry_seconds = self._retry_at = 0.0
        self._client: SftpClient | None = self._connect(may_prompt=True)

    def stat(self, path: str) -> Stat:
        (result,) = self.stat_many([path])
        if isinstance(result, OSError):
            raise result
        return result

    def stat_many(self, paths: Sequence[str]) -> list[Stat | OSError]:
        try:
            with self._connected() as client:
                answers = [client.request(PacketType.STAT, path) for path in paths]
                return [_stat_result(client, answer) for answer in answers]
        except ConnectionError as error:
            return [error] * len(paths)

    @contextmanager
    def open(self, path: str) -> Iterator[ReadAt]:
        with self._connected() as client:
            handle = client.open(path)
            try:
                yield partial(client.read, handle)
            finally:
                client.release(handle)

    def entries(self, folder: str) -> Iterator[FolderEntry]:
        with self._connected() as client:
            listed = {name: found for name, found in client.list_folder(folder) if _is_plain_name(name)}
        links = [name for name, found in listed.items() if stat.S_ISLNK(found.mode)]
        followed = dict(zip(links, self.stat_many([f"{folder}/{name}" for name in links]), strict=True))
        for name, found in listed.items():
            result = followed.get(name) or _as_stat(found)
            if isinstance(result, ConnectionError):
                raise result
            if isinstance(result, Stat):
                yield FolderEntry(name, result.is_folder, name in followed, stat=result)

    def resolve(self, path: str) -> str:
        with self._connected() as client:
            names = client.body(client.request(PacketType.REALPATH, path)).names()
        return names[0][0] if names else path

    def is_link(self, path: str) -> bool:
        with self._connected() as client:
            return stat.S_ISLNK(client.body(client.request(PacketType.LSTAT, path or "/")).attributes().mode)

    def close(self) -> None:
        self._is_closed = True
        self._stop_ssh()

    @contextmanager
    def _connected(self) -> Iterator[SftpClient]:
        """The client, reconnected if that is due. A lost connection raises a ConnectionError that says so."""
        with self._lock:
            client = self._client or self._reconnect()
        try:
            yield client
        except OSError as error:
            if not isinstance(error, ConnectionError) and error.errno != errno.EBADF:
                raise
            self._disconnect(client)
            raise ConnectionError(f"lost the connection to {self._host}") from None

    def _disconnect(self, client: SftpClient) -> None:
        client.close()
        with self._lock:
            if self._client is client:
                self._client = None
                self._stop_ssh()
                self._failure = f"lost the connection to {self._host}"
                self._retry_seconds, self._retry_at = 1, time.monotonic() + 1

    def _reconnect(self) -> SftpClient:
        if self._is_closed or time.monotonic() < self._retry_at:
            raise ConnectionError(self._failure)
        try:
            self._client = self._connect(may_prompt=False)
        except OSError as error:
            self._failure = f"lost the connection to {self._host} ({error})"
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
            self._retry_at = time.monotonic() + self._retry_seconds
            raise ConnectionError(self._failure) from None
        return self._client

    def _connect(self, *, may_prompt: bool) -> SftpClient:
        options = _OPTIONS if may_prompt else (*_OPTIONS, "BatchMode=yes")
        command = ["ssh", *(f"-o{option}" for option in options), "-s", "--", self._host, "sftp"]
        ours, theirs = socket.socketpair()
        ours.settimeout(None if may_prompt else sftp.TIMEOUT)
        with tempfile.TemporaryFile() as errors:
            try:
                with theirs:
                    # Without a terminal, not even a jump host's ssh can prompt over the screen.
                    self._ssh = subprocess.Popen(
                        command,
                        stdin=theirs.fileno(),
                        stdout=theirs.fileno(),
                        stderr=errors,
                        start_new_session=not may_prompt,
                    )
                return SftpClient(ours)
            except FileNotFoundError:
                ours.close()
                raise ConnectionError("the ssh program is not installed") from None
            except OSError as error:
                ours.close()
                self._stop_ssh()
                errors.seek(0)
                raise ConnectionError(_ssh_reason(errors.read()) or reason(error)) from None

    def _stop_ssh(self) -> None:
        if self._ssh:
            self._ssh.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._ssh.wait(0.2)


def _stat_result(client: SftpClient, answer: Answer) -> Stat | OSError:
    try:
        return _as_stat(client.body(answer).attributes())
    except ConnectionError:
        raise
    except OSError as error:
        return error


def _as_stat(found: Attributes) -> Stat | OSError:
    if not stat.S_ISDIR(found.mode) and not stat.S_ISREG(found.mode):
        return OSError(errno.EINVAL, "Not a regular file")
    return Stat(found.size, found.modified, found.modified, stat.S_ISDIR(found.mode))


def _is_plain_name(name: str) -> bool:
    return name not in (".", "..") and "/" not in name


def _ssh_reason(output: bytes) -> str:
    """The last line of ssh's error output that says why it failed."""
    lines = output.decode(errors="replace").strip().splitlines()
    specific = [line for line in lines if not _GENERIC_FAILURE.match(line)]
    return (specific or lines or [""])[-1]
