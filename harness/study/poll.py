"""One poll: import the inbox, queue the reviews that are due, and run at most one job."""

import os
from dataclasses import dataclass, field

from harness.probing.project import Project
from harness.store.locks import only_one
from harness.study.agent import run_next_job
from harness.study.inbox import Imports, import_inbox
from harness.study.jobs import JobStatus
from harness.study.leases import Idle, Leases
from harness.study.reviews import queue_reviews
from harness.study.verdicts import record_verdicts


@dataclass
class Polled:
    imports: Imports | None = None
    queued: list[str] = field(default_factory=list)
    """The reviews that it queued."""
    job: JobStatus | None = None
    """The job that it ran."""
    idle: str | None = None
    """Why it ran none."""


async def poll(project: Project, *, manual: bool = False) -> Polled:
    """No model is called unless the poll is `manual`, or `auto_run` is on."""
    settings, polled = project.settings.study, Polled()
    with project.store() as store, only_one(store.folder, "study") as alone:
        if not alone:
            return Polled(idle="Another poll is running.")
        Leases(store, settings).fail_expired()
        if settings.inbox_dir:
            # Path.expanduser raises for an unknown user, which would block the queued jobs.
            folder = project.root / os.path.expanduser(settings.inbox_dir)  # noqa: PTH111
            polled.imports = import_inbox(store, folder)
        record_verdicts(store)
        if settings.memory_review:
            polled.queued = queue_reviews(store)
        if not (manual or settings.auto_run):
            polled.idle = "`study.auto_run` is off, so jobs wait for `harness study run`."
        elif isinstance(ran := await run_next_job(project, store), Idle):
            polled.idle = ran.reason
        else:
            polled.job = ran
    return polled
