"""Who may ask the panel: whoever has its address, and no page of another site."""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

TOKEN = web.AppKey("token", str)
"""The first part of every path. A cookie would also go to every other server on loopback."""
# A name that a stranger's DNS points here is refused. Any port will do, as through `ssh -L`.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
NOTHING_ELSE = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": f"{NOTHING_ELSE}; style-src 'self'; img-src data:; "
    "form-action 'self'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, the panel's own forms would send `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if not LOOPBACK.fullmatch(host):
        raise web.HTTPForbidden(text="The panel answers only at 127.0.0.1 or localhost.")
    only_reads = request.method in ("GET", "HEAD")
    if origin != f"http://{host}" and (origin is not None or not only_reads):
        raise web.HTTPForbidden(text="The panel answers only its own pages.")
    given = request.path.removeprefix("/").partition("/")[0]
    if not (given.isascii() and secrets.compare_digest(given, request.app[TOKEN])):
        raise web.HTTPForbidden(
            text="Open the whole address that `harness serve` printed. It is new at each start."
        )
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
