"""Times one tool on one workload, as a whole process, and confirms that it did all the work."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.speed.tools import TOOLS
from benchmarks.speed.workloads import Workload

# A tool that hangs is killed, and its log is shown.
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The peak of its largest process."""


def measure(name: str, workload: Workload, home: Path) -> Timing:
    tool = TOOLS[name]
    with tempfile.TemporaryDirectory() as scratch, _echo_server(workload.delay) as port:
        folder, log = Path(scratch, "project"), Path(scratch, "log")
        folder.mkdir()
        command = tool.help if workload.kind == "help" else tool.prepare(workload, folder)
        with log.open("w") as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=_environment(home, port),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            (watchdog := threading.Timer(LONGEST_SECONDS, process.kill)).start()
            _, status, usage = os.wait4(process.pid, 0)
            watchdog.cancel()
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if problem := _problem(name, workload, folder, port, process.returncode):
            sys.exit(f"{name} on {workload.name}: {problem}\n{log.read_text()[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024)


def _problem(name: str, workload: Workload, folder: Path, port: int, code: int) -> str | None:
    if workload.kind == "help":
        return f"exit code {code}" if code else None
    try:
        passed = TOOLS[name].passed(folder)
    except OSError, ValueError:
        return f"no results, and exit code {code}"
    if passed != workload.trials:
        return f"{passed} of {workload.trials} trials passed"
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/v1/calls")
    calls = int(connection.getresponse().read())
    expected = workload.trials if workload.kind == "chat" else 0
    return f"{calls} model calls, not {expected}" if calls != expected else None


@contextmanager
def _echo_server(delay: float) -> Iterator[int]:
    command = [sys.executable, str(Path(__file__).with_name("echo_server.py")), str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline())
        finally:
            server.kill()


def _environment(home: Path, port: int) -> dict[str, str]:
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "not-a-real-key",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
        "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
        "PROMPTFOO_DISABLE_DEBUG_LOG": "1",
    }
