"""Hands out boxes, confined where this machine can confine them."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness.config.probe import PROBE_FILE, ProbeSettings
from harness.errors import UserError
from harness.sandbox.box import Box
from harness.sandbox.bubblewrap import Bubblewrap
from harness.sandbox.clones import Cloner
from harness.sandbox.environment import trial_environment
from harness.sandbox.janitor import Janitor
from harness.sandbox.removal import Remover
from harness.sandbox.stock import Stock
from harness.sandbox.view import View
from harness.scratch import scratch_name

if TYPE_CHECKING:
    from harness.sandbox.mounter import Mounter

OVERRIDE = "HARNESS_SANDBOX"


class Sandbox:
    """Everything here is made on first use, so a probe that runs no program pays nothing."""

    def __init__(self, settings: ProbeSettings, root: Path, hidden: Iterable[Path]) -> None:
        mode = os.environ.get(OVERRIDE) or settings.sandbox
        if mode not in ("auto", "none"):
            raise UserError(f"${OVERRIDE} is `{mode}`. Set it to `auto` or `none`, or unset it.")
        self.turned_off = mode == "none"
        """The user chose `sandbox: none`."""
        self.settings = settings
        self.root = root.resolve()
        self.env = trial_environment(settings.env)
        self._hidden = hidden
        self._folders = count()
        self._used = False
        self._clean_up = ExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._clean_up.close()

    @cached_property
    def _problem(self) -> str | None:
        return "the sandbox is set to `none`" if self.turned_off else self.bubblewrap.problem()

    @property
    def confined(self) -> bool:
        return self._problem is None

    def require_confinement(self, what: str) -> None:
        if not self.confined and not self.turned_off:
            raise UserError(
                f"{what} would run unconfined, with access to all your files: {self._problem}. "
                f"To accept that, set `sandbox: none` in {PROBE_FILE}, or {OVERRIDE}=none."
            )

    @property
    def warning(self) -> str | None:
        if not self._used or self.confined:
            return None
        return (
            f"Trials ran with process isolation alone ({self._problem}). "
            "They could read the suites and reach your files and the network."
        )

    @asynccontextmanager
    async def box(self, template: Path | None = None) -> AsyncIterator[Box]:
        """A fresh workspace that starts as the template, and a fresh home."""
        self._used = True
        box = Box(self, self.new_folder(), template)
        try:
            if template:
                await self.cloner.clone(template, box)
            yield box
        finally:
            if template:
                self.stock.take_back(box)
            await self._remover.submit(box.remove)

    def new_folder(self) -> Path:
        """An empty folder that no trial sees. It goes when the sandbox closes, at the latest."""
        folder = self._scratch[0] / str(next(self._folders))
        folder.mkdir()
        return folder

    @cached_property
    def _scratch(self) -> tuple[Path, Janitor]:
        folder = scratch_name("harness-")
        janitor = Janitor(folder)
        self._clean_up.callback(janitor.close)
        folder.mkdir(mode=0o700)
        return folder, janitor

    @cached_property
    def _remover(self) -> Remover:
        remover = Remover()
        self._clean_up.callback(remover.close)
        return remover

    @property
    def janitor(self) -> Janitor:
        return self._scratch[1]

    @cached_property
    def bubblewrap(self) -> Bubblewrap:
        return Bubblewrap()

    @cached_property
    def view(self) -> View:
        hidden = [self.root / path for path in self._hidden]
        return View(self.root, [*hidden, self._scratch[0].parent], self.env)

    @cached_property
    def cloner(self) -> Cloner:
        return Cloner(self)

    @cached_property
    def stock(self) -> Stock:
        stock = Stock(self)
        self._clean_up.callback(stock.shelve)
        return stock

    @cached_property
    def mounter(self) -> Mounter:
        from harness.sandbox.mounter import Mounter

        mounter = Mounter()
        self._clean_up.callback(mounter.close)
        return mounter
