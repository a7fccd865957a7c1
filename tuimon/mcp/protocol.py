"""The part of the Model Context Protocol that a server of tools needs: JSON-RPC, one message to a line.

The official SDK needs Python 3.11, brings a web server, and takes 2 s of CPU to import. The tests use its
client.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from importlib.metadata import version
from threading import Event, Lock, Thread
from typing import Any

from tuimon.core.frozen import frozen

logger = logging.getLogger(__name__)

# The newest comes first. They do not differ in anything that is used here.
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
}


class ToolError(Exception):
    """A wrong call. Its message is the answer, so that the agent can mend the call."""


@frozen
class Tool:
    name: str
    description: str
    # Takes an event that is set if the call is cancelled, and the arguments by name.
    answer: Callable[..., str]
    # The JSON schema of each argument.
    arguments: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    required: tuple[str, ...] = ()

    def listing(self) -> dict[str, Any]:
        schema = {"type": "object", "properties": self.arguments, "required": self.required}
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": {**schema, "additionalProperties": False},
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        }

    def call(self, cancelled: Event, arguments: object) -> str:
        if not isinstance(arguments, dict):
            raise ToolError("the arguments must be an object")
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in self.required:
            if name not in given:
                raise ToolError(f"{self.name} needs the argument {name}")
        for name, value in given.items():
            if name not in self.arguments:
                raise ToolError(f"{self.name} takes {', '.join(self.arguments)}; not {name[:40]}")
            _check(name, value, self.arguments[name])
        return self.answer(cancelled, **given)


class Server:
    """Each call of a tool has a thread of its own, so that one that waits holds up no other."""

    def __init__(self, tools: Iterable[Tool], instructions: str, write: Callable[[str], None]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._instructions = instructions
        self._write, self._writing = write, Lock()
        self._calls: dict[str | int, tuple[Thread, Event]] = {}

    def serve(self, lines: Iterable[bytes]) -> None:
        """Answers until the input ends. Then calls that wait return with what they have."""
        for line in filter(bytes.strip, lines):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self._refuse(None, _PARSE_ERROR, "the line is not JSON")
            else:
                self._receive(message)
        for thread, cancelled in list(self._calls.values()):
            cancelled.set()
            thread.join()

    def _receive(self, message: object) -> None:
        if not isinstance(message, dict) or not isinstance(params := message.get("params") or {}, dict):
            self._refuse(None, _INVALID_REQUEST, "expected one object, whose params are an object")
            return
        method, request = message.get("method"), message.get("id")
        if method == "notifications/cancelled" and isinstance(params.get("requestId"), str | int):
            if call := self._calls.pop(params["requestId"], None):
                call[1].set()
        elif method is not None and isinstance(request, str | int):
            self._handle(request, method, params)

    def _handle(self, request: str | int, method: object, params: dict[str, Any]) -> None:
        if method == "initialize":
            asked = params.get("protocolVersion")
            greeting: dict[str, object] = {
                "protocolVersion": asked if asked in _VERSIONS else _VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "tuimon", "version": version("tuimon")},
                "instructions": self._instructions,
            }
            self._send(request, result=greeting)
        elif method == "ping":
            self._send(request, result={})
        elif method == "tools/list":
            self._send(request, result={"tools": [tool.listing() for tool in self._tools.values()]})
        elif method != "tools/call":
            self._refuse(request, _NO_SUCH_METHOD, "no such method")
        elif tool := self._tools.get(str(params.get("name"))):
            cancelled = Event()
            work = (request, tool, cancelled, params.get("arguments") or {})
            thread = Thread(target=self._call, args=work, name=tool.name, daemon=True)
            self._calls[request] = thread, cancelled
            thread.start()
        else:
            self._refuse(request, _INVALID_PARAMS, f"the tools are {', '.join(self._tools)}")

    def _call(self, request: str | int, tool: Tool, cancelled: Event, arguments: object) -> None:
        try:
            text, has_failed = tool.call(cancelled, arguments), False
        except ToolError as error:
            text, has_failed = str(error), True
        except Exception as error:
            logger.error("%s failed", tool.name, exc_info=error)
            text, has_failed = f"tuimon failed with {type(error).__name__}; --debug-log records why", True
        if request in self._calls:
            self._send(request, result={"content": [{"type": "text", "text": text}], "isError": has_failed})
            self._calls.pop(request, None)

    def _refuse(self, request: str | int | None, code: int, message: str) -> None:
        self._send(request, error={"code": code, "message": message})

    def _send(self, request: str | int | None, **body: object) -> None:
        with self._writing:
            self._write(json.dumps({"jsonrpc": "2.0", "id": request, **body}))


def _check(name: str, value: Any, schema: Mapping[str, Any]) -> None:
    if isinstance(value, bool) or not isinstance(value, _TYPES[schema["type"]]) or value != value:
        raise ToolError(f"{name} must be of type {schema['type']}")
    if "maximum" in schema and not schema["minimum"] <= value <= schema["maximum"]:
        raise ToolError(f"{name} must be from {schema['minimum']} to {schema['maximum']}")
    for item in value if isinstance(value, list) else ():
        _check(f"each of {name}", item, schema["items"])
