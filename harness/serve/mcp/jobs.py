"""Long work, in a process of its own that outlives the session which started it."""

import fcntl
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.errors import UserError
from harness.serve.spool import python_module
from harness.store.database import STORE_FOLDER
from harness.store.locks import in_turn
from harness.store.notes import write_whole

JOBS = f"{STORE_FOLDER}/jobs"
MOST_AT_ONCE, MOST_KEPT = 2, 50
JOB_ID = re.compile(r"[a-z_]+-[0-9a-f]{8}")


class Job(BaseModel):
    job: str
    tool: str
    arguments: dict[str, Any]
    state: Literal["running", "done", "failed"] = "running"
    progress: str | None = None
    result: Any = None
    error: str | None = None
    pid: int | None = None

    def save(self, root: Path) -> None:
        write_whole(_file(root, self.job, "json"), self.model_dump_json())


def start_job(root: Path, tool: str, **arguments: object) -> Job:
    """Asked twice for the same work, it gives the job that is already doing it."""
    with in_turn(root / STORE_FOLDER, "jobs"):
        (root / JOBS).mkdir(exist_ok=True)
        known = all_jobs(root)
        running = [job for job in known if job.state == "running"]
        for job in running:
            if (job.tool, job.arguments) == (tool, arguments):
                return job
        if len(running) >= MOST_AT_ONCE:
            raise UserError(
                f"{' and '.join(job.job for job in running)} are running. Wait for one, or stop it."
            )
        for old in [job for job in known if job not in running][MOST_KEPT:]:
            for file in (root / JOBS).glob(f"{old.job}.*"):
                file.unlink()
        job = Job(job=f"{tool}-{os.urandom(4).hex()}", tool=tool, arguments=arguments)
        with (
            _file(root, job.job, "lock").open("w") as lock,
            _file(root, job.job, "log").open("w") as log,
        ):
            # The process inherits the lock, so the lock tells whether it lives.
            fcntl.flock(lock, fcntl.LOCK_EX)
            job.save(root)
            subprocess.Popen(
                [*python_module("harness.serve.mcp.work"), root, job.job],
                cwd=root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        return job


def all_jobs(root: Path) -> list[Job]:
    """The newest first."""
    locks = sorted((root / JOBS).glob("*.lock"), key=lambda path: -path.stat().st_mtime)
    return [read_job(root, path.stem) for path in locks if path.with_suffix(".json").exists()]


def read_job(root: Path, job_id: str) -> Job:
    if not JOB_ID.fullmatch(job_id) or not _file(root, job_id, "json").exists():
        raise UserError(f"There is no job `{job_id[:80]}`. Give the id that its tool returned.")
    is_alive = _is_alive(root, job_id)
    job = Job.model_validate_json(_file(root, job_id, "json").read_bytes())
    if job.state == "running" and not is_alive:
        job.state = "failed"
        job.error = f"It was stopped, or crashed (see {JOBS}/{job_id}.log). Finished work is kept."
    return job


def wait_for_job(root: Path, job_id: str, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while (job := read_job(root, job_id)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.1)
    return job


def interrupt_job(root: Path, job_id: str, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while (job := read_job(root, job_id)).state == "running" and time.monotonic() < deadline:
        if job.pid:
            os.kill(job.pid, signal.SIGINT)
            return wait_for_job(root, job_id, seconds)
        time.sleep(0.1)
    return job


def _is_alive(root: Path, job_id: str) -> bool:
    with _file(root, job_id, "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _file(root: Path, job_id: str, suffix: str) -> Path:
    return root / JOBS / f"{job_id}.{suffix}"
