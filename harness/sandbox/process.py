"""Runs one program in a process group of its own, and ends the group."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.sandbox.streams import Streams

CANNOT_RUN = 127
STDERR_TAIL = 2000
PIDFD_OPEN = 434
_syscall = ctypes.PyDLL(None).syscall


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    """As a shell gives it: 128 plus the number of a fatal signal, and 127 for no such program."""
    stdout: str
    stderr: str
    timed_out: bool = False

    def failure(self, name: str) -> str:
        """How the program called `name` ended, with the last of what it said."""
        ending = "timed out" if self.timed_out else f"exited with code {self.code}"
        tail = (self.stderr.strip() or self.stdout.strip())[-STDERR_TAIL:]
        return f"{name} {ending}: {tail}" if tail else f"{name} {ending} and printed nothing"


def shell_code(code: int) -> int:
    return code if code >= 0 else 128 - code


async def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str = "",
    timeout: float | None = None,
    pass_fds: Sequence[int] = (),
) -> Finished:
    timed_out = False
    with Streams(stdin) as streams:
        try:
            process = subprocess.Popen(
                argv,
                stdin=streams.theirs[0],
                stdout=streams.theirs[1],
                stderr=streams.theirs[2],
                cwd=cwd,
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Finished(CANNOT_RUN, "", f"cannot run {argv[0]}: {error}")
        exited = _exit_of(process)
        try:
            streams.start()
            async with asyncio.timeout(timeout):
                await exited.wait()
        except TimeoutError:
            timed_out = True
        finally:
            # macOS refuses to signal a group that holds only zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await exited.wait()
            code = process.wait()
    return Finished(shell_code(code), streams.stdout.text(), streams.stderr.text(), timed_out)


def _exit_of(process: subprocess.Popen[bytes]) -> asyncio.Event:
    """asyncio's own subprocesses may cost a thread each, and wait for their pipes to close."""
    loop, exited = asyncio.get_running_loop(), asyncio.Event()

    def on_exit() -> None:
        loop.remove_reader(pidfd)
        os.close(pidfd)
        exited.set()

    def wait() -> None:
        process.wait()
        loop.call_soon_threadsafe(exited.set)

    # conda-forge's Python has no `os.pidfd_open`.
    pidfd = _syscall(PIDFD_OPEN, process.pid, 0) if sys.platform == "linux" else -1
    if pidfd < 0:  # not Linux 5.3 or later
        threading.Thread(target=wait, daemon=True).start()
    else:
        loop.add_reader(pidfd, on_exit)
    return exited
