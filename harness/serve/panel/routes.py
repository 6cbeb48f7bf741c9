"""The panel's addresses. Each page is read and rendered in a thread, and holds up no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from harness.errors import UserError
from harness.masking import Masker
from harness.probing.project import Project
from harness.reports.page import ASSETS as REPORT_ASSETS
from harness.serve.panel import memory, overview, probes, skills, study
from harness.serve.panel.command import Command
from harness.serve.panel.guard import NOTHING_ELSE
from harness.serve.panel.language import language_of, remember_choice
from harness.serve.panel.render import templates
from harness.serve.panel.visit import Context, Missing, Visit
from harness.serve.upkeep import EXPECTED, opened
from harness.skills.dream.decisions import revert

Page = Callable[[Visit], Context]

THREADS = 32
FRESH_SECONDS = 5
STYLES = (REPORT_ASSETS / "base.css", Path(__file__).parent / "assets/panel.css")
# The sandbox gives a report an origin of its own, so no script in it can read the panel.
REPORT_POLICY = (
    f"sandbox allow-scripts; {NOTHING_ELSE}; form-action 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)
PAGES: dict[str, tuple[str, Page]] = {
    "/": ("overview", overview.overview),
    "/probes": ("probes", probes.probes),
    "/candidates": ("candidates", probes.candidates),
    "/candidates/patch": ("patch", probes.patch),
    "/watches": ("watches", probes.watches),
    "/memory": ("memory", memory.memory),
    "/memory/turns": ("turns", memory.turns),
    "/memory/lessons": ("dated_lines", memory.lessons),
    "/memory/journal": ("dated_lines", memory.journal),
    "/skills": ("skills", skills.skills),
    "/skills/skill": ("skill", skills.skill),
    "/skills/calls": ("calls", skills.calls),
    "/skills/dreams": ("dreams", skills.dreams),
    "/study": ("notes", study.notes),
    "/study/note": ("note", study.note),
    "/study/source": ("source", study.source),
    "/study/jobs": ("jobs", study.jobs),
    "/study/lessons": ("lessons", study.lessons),
    "/study/lesson": ("lesson", study.lesson),
}


class Panel:
    def __init__(self, root: Path, base: str) -> None:
        """`base` starts every path."""
        self._root, self._base = root, base
        self._threads = ThreadPoolExecutor(THREADS)
        self._status = Command(root, "status")
        self._dream = Command(root, "skills", "dream")
        self._style = "".join(path.read_text(encoding="utf-8") for path in STYLES)
        self._templates = templates()

    def routes(self) -> list[web.RouteDef]:
        base = self._base
        return [
            *(web.get(base + path, partial(self._page, *page)) for path, page in PAGES.items()),
            web.get(base, partial(self._page, *PAGES["/"])),
            web.get(f"{base}/style.css", self._stylesheet),
            web.get(base + "/reports/{run}/{name}", self._report),
            web.post(f"{base}/skills/dreams/run", self._run_dream),
            web.post(f"{base}/skills/dreams/revert", self._revert),
        ]

    async def close(self, _: web.Application) -> None:
        await asyncio.gather(self._status.stop(), self._dream.stop())
        self._threads.shutdown(wait=False, cancel_futures=True)

    @web.middleware
    async def explain(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A failure is a page that gives its cause."""
        try:
            return await handler(request)
        except web.HTTPNotFound:
            status, cause = 404, ""
        except EXPECTED as error:
            status = 400 if isinstance(error, UserError) else 503
            status, cause = 404 if isinstance(error, Missing) else status, str(error)
        return self._html(request, "error", {"cause": Masker().text(cause)}, status)

    async def _page(self, template: str, read: Page, request: web.Request) -> web.Response:
        if read is probes.candidates:
            self._status.start(FRESH_SECONDS)
        # Taken first, so that a dream which ends meanwhile is either awaited or in the journal.
        slow = {"checking": self._status.progress, "dreaming": self._dream.progress}

        def answer(project: Project) -> web.Response:
            found = read(Visit(project, request.query))
            return self._html(request, template, {"settings": project.settings} | slow | found)

        return await self._in_project(answer)

    async def _stylesheet(self, _: web.Request) -> web.Response:
        return web.Response(text=self._style, content_type="text/css")

    async def _report(self, request: web.Request) -> web.FileResponse:
        name = request.match_info["name"]
        kind = "html" if name == probes.PAGE_FILE else "plain"
        return web.FileResponse(
            probes.report_file(self._root, request.match_info["run"], name),
            headers={
                "Content-Type": f"text/{kind}; charset=utf-8",
                "Content-Security-Policy": REPORT_POLICY,
                # Browsers refuse a page that has both a sandbox and the usual `same-origin`.
                "Cross-Origin-Opener-Policy": "unsafe-none",
            },
        )

    async def _run_dream(self, _: web.Request) -> web.Response:
        self._dream.start()
        raise web.HTTPSeeOther(f"{self._base}/skills/dreams")

    async def _revert(self, request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except ValueError, LookupError:  # No form, or one in an unknown encoding.
            raise UserError("That form cannot be read. Reload its page, and try again.") from None
        edit = str(form.get("edit", ""))
        await self._in_project(lambda project: revert(project, edit))
        page = quote(str(form.get("page", 1)))
        raise web.HTTPSeeOther(f"{self._base}/skills/dreams?page={page}#edit-{quote(edit)}")

    async def _in_project[T](self, work: Callable[[Project], T]) -> T:
        def run() -> T:
            with opened(self._root) as project:
                return work(project)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def _html(
        self, request: web.Request, template: str, context: Context, status: int = 200
    ) -> web.Response:
        path = request.path.removeprefix(self._base)
        page = self._templates.get_template(f"{template}.html").render(
            context,
            here=path if path in PAGES else "/",
            query=dict(request.query),
            language=language_of(request),
            base=self._base,
            project=self._root.name,
        )
        body = page.encode(errors="replace")  # A file's name need not be UTF-8.
        response = web.Response(body=body, status=status, content_type="text/html", charset="utf-8")
        remember_choice(request, response)
        return response
