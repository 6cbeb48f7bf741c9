"""Slow work, as a `harness` command in a process of its own, so that no page waits for it."""

import asyncio
import json
import math
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.masking import Masker
from harness.serve.spool import python_module

SECONDS_TO_STOP = 10
ERROR_CHARS = 2000


@dataclass(frozen=True)
class Progress:
    running: bool = False
    document: Any = None
    """What the last run printed. It stays while the next is running."""
    error: str | None = None
    ended: float = -math.inf


class Command:
    def __init__(self, root: Path, *words: str) -> None:
        self._root, self._words = root, words
        self._task: asyncio.Task[None] | None = None
        self.progress = Progress()

    def start(self, fresh_seconds: float = 0) -> None:
        """Unless it is running, or ended less than `fresh_seconds` ago."""
        if not self.progress.running and time.monotonic() - self.progress.ended >= fresh_seconds:
            self.progress = replace(self.progress, running=True, error=None)
            self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def _run(self) -> None:
        document = None
        try:
            code, stdout, stderr = await self._finished()
            document = json.loads(stdout)
            error = document["error"] if code and document.keys() == {"error"} else None
        except OSError as cause:
            error = str(cause)
        except ValueError:
            said = Masker().text(stderr.decode(errors="replace"))[-ERROR_CHARS:]
            error = f"`harness {' '.join(self._words)}` ended with code {code}. {said}"
        self.progress = Progress(False, None if error else document, error, time.monotonic())

    async def _finished(self) -> tuple[int | None, bytes, bytes]:
        process = await asyncio.create_subprocess_exec(
            *(*python_module("harness"), *self._words, "--json"),
            cwd=self._root,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # Or Ctrl-C would interrupt it twice.
        )
        try:
            stdout, stderr = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                await _interrupt(process)
            raise
        return process.returncode, stdout, stderr


async def _interrupt(process: asyncio.subprocess.Process) -> None:
    process.send_signal(signal.SIGINT)
    try:
        await asyncio.wait_for(process.communicate(), SECONDS_TO_STOP)
    except TimeoutError:
        process.kill()
        await process.wait()
