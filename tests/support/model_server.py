"""A scripted model on loopback: chat completions, Responses and Anthropic messages.

    with ModelServer() as server:      # server.url has no /v1
        server.script = lambda request: "Lisbon" if "city" in request.system else "No idea"
        server.script = in_turn(HttpError(503), ToolCall("bash", {"command": "ls"}), "Done")

A script gets a `Request` and returns text, a `ToolCall`, a `Say`, or a fault: `HttpError`, `Junk`,
`Cut` or `Delay`. It runs in the connection's own thread, so it may block. By default it echoes.
Faults carry `Retry-After: 0` unless told otherwise. The gateway bears with a 429 for 90 seconds,
so use 503 for a lasting outage, and `SPENT_QUOTA` to stop a run.
"""

import json
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_replies

AT_ONCE = {"retry-after": "0"}
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


@dataclass
class Usage:
    input: int = 100
    """Cached and written tokens included."""
    output: int = 10
    cached: int = 0
    written: int = 0


@dataclass
class ToolCall:
    name: str
    arguments: dict | str = field(default_factory=dict)
    custom: bool = False
    """A custom tool of the Responses protocol, whose input is raw text."""
    namespace: str | None = None


@dataclass
class Say:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    usage: Usage | None = field(default_factory=Usage)
    finish: str | None = None


@dataclass
class HttpError:
    status: int
    message: str = "scripted error"
    headers: dict = field(default_factory=AT_ONCE.copy)
    code: str | None = None


@dataclass
class Junk:
    """Status 200 with exactly this body."""

    body: str = "<html>Bad gateway</html>"
    content_type: str = "application/json"


@dataclass
class Cut:
    """The connection drops partway through the reply."""

    reply: object = "This reply is cut off before it ends."


@dataclass
class Delay:
    seconds: float
    reply: object = "late"
    midway: bool = False
    """Wait partway through the reply, not before it."""


SPENT_QUOTA = HttpError(429, "You exceeded your current quota.", code="insufficient_quota")


def in_turn(*replies):
    """A script that gives these replies in order, and then the last for ever."""
    remaining = iter(replies)
    return lambda request: next(remaining, replies[-1])


@dataclass
class Request:
    """One request, read the same way in every protocol."""

    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def protocol(self):
        """chat, messages, responses, embeddings or count_tokens."""
        return self.path.split("?")[0].removesuffix("/completions").rsplit("/", 1)[-1]

    @property
    def model(self):
        return self.body.get("model")

    @cached_property
    def messages(self):
        """Each has a `role` (system, user, assistant or tool) and its `content` as text."""
        given = self.body.get("messages") or self.body.get("input") or []
        found = [("system", _text(self.body.get("system") or self.body.get("instructions")))]
        for item in [given] if isinstance(given, str) else given:
            found += _messages(item)
        return [{"role": role, "content": text} for role, text in found if text or role != "system"]

    @property
    def system(self):
        return "\n".join(self._said_by("system"))

    @property
    def user(self):
        """The last user message."""
        return ["", *self._said_by("user")][-1]

    @property
    def text(self):
        """Every message. Hosts put instructions and skill lists in user messages too."""
        return "\n".join(message["content"] for message in self.messages)

    @property
    def tool_results(self):
        return self._said_by("tool")

    @property
    def tools(self):
        """The names of the tools on offer."""
        tools = list(self.body.get("tools") or ())
        for item in self.body.get("input") or ():
            if isinstance(item, dict) and item.get("type") == "additional_tools":
                tools += item["tools"]
        tools = [inner for tool in tools for inner in tool.get("tools", [tool])]
        return [tool.get("function", tool).get("name") or tool.get("type") for tool in tools]

    @property
    def offers_shell(self):
        """Codex may list its shell only in the description of its `exec` tool."""
        is_named = bool({"bash", "Bash", "exec_command"} & set(self.tools))
        return is_named or "### `exec_command`" in json.dumps(self.body)

    def _said_by(self, role):
        return [message["content"] for message in self.messages if message["role"] == role]


def _messages(item):
    if not isinstance(item, dict):
        return [("user", str(item))]
    if item.get("type") in TOOL_OUTPUTS:
        return [("tool", _text(item["output"]))]
    if "content" not in item or "role" not in item:
        return []
    content = item["content"]
    parts = content if isinstance(content, list) else []
    results = [("tool", _text(p.get("content"))) for p in parts if p.get("type") == "tool_result"]
    said = (item["role"].replace("developer", "system"), _text(content))
    return results if results and not said[1] else [*results, said]


def _text(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        if request.protocol == "count_tokens":
            return self.send(200, '{"input_tokens": 100}')
        with self.server.lock:
            self.server.requests.append(request)
            number = len(self.server.requests)
        return self.act(self.server.script(request), request, number)

    def act(self, reply, request, number, midway=None):
        match reply:
            case Delay(midway=True):
                self.act(reply.reply, request, number, midway=reply)
            case Delay():
                self.server.closing.wait(reply.seconds)
                self.act(reply.reply, request, number)
            case Cut():
                self.act(reply.reply, request, number, midway=reply)
            case HttpError():
                error = {"type": "api_error", "message": reply.message, "code": reply.code}
                self.send(
                    reply.status, json.dumps({"type": "error", "error": error}), reply.headers
                )
            case Junk():
                self.send(200, reply.body, {**AT_ONCE, "content-type": reply.content_type})
            case str():
                self.act(Say(reply), request, number, midway)
            case ToolCall():
                self.act(Say(calls=[reply]), request, number, midway)
            case _:
                self.say(reply, request, number, midway)

    def say(self, say, request, number, midway):
        document, events = getattr(model_replies, request.protocol)(say, number, request.body)
        if not request.body.get("stream"):
            return self.send(200, json.dumps(document), AT_ONCE, midway)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        stream += "data: [DONE]\n\n" if request.protocol == "chat" else ""
        return self.send(200, stream, {**AT_ONCE, "content-type": "text/event-stream"}, midway)

    def send(self, status, text, headers=(), midway=None):
        data = text.encode()
        self.send_response_only(status)
        usual = {"content-type": "application/json", "content-length": len(data)}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        half = len(data) // 2 if midway else len(data)
        self.wfile.write(data[:half])
        if isinstance(midway, Cut):
            self.close_connection = True
        elif midway:
            self.server.closing.wait(midway.seconds)
            self.wfile.write(data[half:])


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda request: request.user
        self.requests = []
        self.connections = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A script's own error is printed. A client may hang up."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
