"""The charts of a report, drawn by a process of their own: the painter.

Importing matplotlib takes longer than a small probe, so the painter does it while trials run,
and then serves every later run of this process. It ends when its input closes, and so also when
this process is killed.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

CAPTIONS = {
    "effects": "The change in score, with its interval",
    "evidence": "The estimate and its interval as trials accrued",
}

Charts = Callable[[], dict[str, str]]
"""Waits for the charts, and gives each as SVG."""

_lock = threading.RLock()
_painter: subprocess.Popen[bytes] | None = None


def warm_up() -> None:
    """Start the painter, if it is not running, and return at once."""
    if _lock.acquire(blocking=False):
        try:
            _running_painter()
        finally:
            _lock.release()


@contextmanager
def painting(charts: dict[str, Any]) -> Iterator[Charts]:
    """Draw while the block runs. The keys name functions of drawing.py."""
    if not charts:
        yield dict
        return
    with _lock:
        painter = _running_painter()
        assert painter.stdin
        try:
            with suppress(BrokenPipeError):
                painter.stdin.write(json.dumps(charts).encode() + b"\n")
                painter.stdin.flush()
            drawn = cache(lambda: _reply(painter))
            yield drawn
            drawn()
        except BaseException:
            stop()  # Or the next run would get this one's charts.
            raise


@atexit.register
def stop() -> None:
    global _painter
    painter, _painter = _painter, None
    if painter:
        painter.kill()
        with suppress(BrokenPipeError), painter:  # Closes the pipes, and waits.
            pass


def _running_painter() -> subprocess.Popen[bytes]:
    global _painter
    if _painter is None or _painter.poll() is not None:
        stop()
        script = Path(__file__).with_name("drawing.py")
        # Neither modules nor a matplotlibrc may come from the user's folder.
        _painter = subprocess.Popen(
            [sys.executable, "-P", script],
            cwd=script.parent,
            env=os.environ | {"MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
    return _painter


def _reply(painter: subprocess.Popen[bytes]) -> dict[str, str]:
    """No charts if the painter died: the verdict matters more."""
    assert painter.stdout
    reply = painter.stdout.readline()
    if not reply.endswith(b"\n"):
        stop()
        log.warning("The charts could not be drawn. `harness report` tries again.")
        return {}
    charts: dict[str, str] = json.loads(reply)
    return charts
