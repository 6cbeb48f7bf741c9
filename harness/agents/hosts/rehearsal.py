"""Before any trial, a host is run up to its first request, which shows what it really loaded.

The request goes to a listener that refuses it, so a rehearsal costs nothing.
"""

import json
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from harness.agents.delivery import Delivery
from harness.agents.hosts.endpoint import Endpoint
from harness.config.files import suggest
from harness.errors import UserError
from harness.transcripts.tools import canonical_tool

if TYPE_CHECKING:
    from harness.agents.hosts.host import Host

PATIENCE = 180
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
Request = dict[str, Any]


class Rehearsal:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._subject = f"{host.title}, with the harness of `{host.arm.name}`,"

    async def run(self) -> None:
        host = self._host
        request, host.tools = await self._first_request()
        self._check_delivery(request)
        self._check_params(request)
        toggles = {name: self._tools_called(name) for name in host.arm.settings.tools}
        off = [name for name, on in host.arm.settings.tools.items() if not on]
        host.tools_off = [tool for name in off for tool in toggles[name]]
        if off:
            _, offered = await self._first_request()
            if stuck := [name for name in off if set(toggles[name]) & set(offered)]:
                raise UserError(
                    f"harness.yaml: {host.title} cannot turn off {', '.join(stuck)}. "
                    "Remove it from `tools`."
                )

    async def _first_request(self) -> tuple[Request, list[str]]:
        host = self._host
        async with host.sandbox.box() as box, _listener() as (url, requests):
            host.lay_files(box)
            await host.furnish(box)
            env = host.configure(box, Endpoint(url, "rehearsal"))
            done = await host.launch(box, env, "Hello.", None, timeout=PATIENCE)
            problem = host.passed_over(done)
            if problem or not requests:
                said = problem or done.failure(host.title)
                raise UserError(f"{self._subject} does not start as it should. {said}")
            await host.inspect(box, done)
        return requests[0], host.tools_offered(requests[0], done)

    def _check_delivery(self, request: Request) -> None:
        arm, delivery = self._host.arm, Delivery(self._host.arm)
        missing = delivery.parts - delivery.found_in(json.dumps(request, ensure_ascii=False))
        if rows := [row for row in arm.rows if f"prompt {row}" in missing]:
            raise UserError(
                f"{self._subject} does not send the prompt row `{rows[0]}`. Remove the setting "
                "in the harness's own files that replaces the host's prompt."
            )
        unsent = [f"the skill `{name}`" for name in arm.skills if f"skill {name}" in missing]
        unsent += [path for path in INSTRUCTIONS if f"file {path}" in missing]
        if unsent:
            self._host.warn(f"{self._subject} does not show the model {', '.join(unsent)}.")

    def _check_params(self, request: Request) -> None:
        """Hosts drop a value that they, or their idea of the model, cannot take."""
        sent = list(_settings(request))
        for name, value in self._host.arm.settings.agent.params.items():
            topic = name.split("_")[-1]  # Protocols differ in the rest of the name.
            if not any(topic in key and given in (value, [value]) for key, given in sent):
                raise UserError(
                    f"harness.yaml: {self._host.title} does not send `{name}: {value}` to this "
                    "model. Change the value, or remove it from `params`."
                )

    def _tools_called(self, name: str) -> list[str]:
        host = self._host
        known = [*host.tools, *host.switches]
        if found := [tool for tool in known if canonical_tool(tool) == canonical_tool(name)]:
            return found
        hint = suggest(name, sorted({canonical_tool(tool) for tool in known}))
        raise UserError(f"harness.yaml: {host.title} has no tool `{name}`. {hint}")


def _settings(request: Request) -> Iterator[tuple[str, object]]:
    for key, value in request.items():
        yield key, value
        if isinstance(value, dict):
            yield from _settings(value)


@asynccontextmanager
async def _listener() -> AsyncIterator[tuple[str, list[Request]]]:
    from aiohttp import web

    requests: list[Request] = []

    async def refuse(request: web.Request) -> web.Response:
        if request.path.endswith(("/messages", "/responses", "/completions")):
            requests.append(await request.json())
        error = {"type": "invalid_request_error", "message": "This is only a rehearsal."}
        return web.json_response({"type": "error", "error": error}, status=400)

    app = web.Application(client_max_size=0)
    app.router.add_route("*", "/{path:.*}", refuse)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        listening = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listening).start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/v1", requests
    finally:
        await runner.cleanup()
