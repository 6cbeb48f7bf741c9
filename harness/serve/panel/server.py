"""Starting and stopping the panel."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from harness.errors import UserError
from harness.serve.panel.guard import TOKEN, add_headers, guard
from harness.serve.panel.routes import Panel

ADDRESS = "127.0.0.1"
LARGEST_FORM = 10_000
SECONDS_TO_STOP = 2


def make_app(root: Path) -> web.Application:
    token = secrets.token_hex(16)
    panel = Panel(root, f"/{token}")
    app = web.Application(middlewares=[guard, panel.explain], client_max_size=LARGEST_FORM)
    app[TOKEN] = token
    app.add_routes(panel.routes())
    app.on_response_prepare.append(add_headers)
    app.on_cleanup.append(panel.close)
    return app


@asynccontextmanager
async def serving(root: Path, port: int) -> AsyncIterator[str]:
    """Gives the panel's URL, which holds its secret. Port 0 takes any free one."""
    runner = web.AppRunner(make_app(root), access_log=None, shutdown_timeout=SECONDS_TO_STOP)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, ADDRESS, port).start()
        except OSError as error:
            raise UserError(
                f"The panel cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
                "Choose another with --port, or 0 for any free one."
            ) from None
        yield f"http://{ADDRESS}:{runner.addresses[0][1]}/{runner.app[TOKEN]}/"
    finally:
        await runner.cleanup()
