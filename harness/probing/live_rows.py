"""Hosts read files and skills themselves. Prompt rows reach them through the session-start hook."""

from harness.config.harness import HARNESS_FILE, HOSTS
from harness.probing.project import Project
from harness.store import mailbox
from harness.store.trial import BASELINE
from harness.suites.task import NO_TASKS

LEARNED = "learned-"
"""Starts the id of each row that the proposer adds."""


def publish_rows(project: Project) -> None:
    """As committed. Of an agent that is no host, only the learned rows are for live sessions."""
    rows = []
    head = project.repo.find_commit("HEAD")
    if head and (project.root / HARNESS_FILE).is_file() and project.settings.loop.allows("memory"):
        arm = project.resolver(NO_TASKS).resolve(BASELINE, head)
        is_host = arm.settings.agent.kind in HOSTS
        rows = [text for name, text in arm.rows.items() if is_host or name.startswith(LEARNED)]
    mailbox.set_context(project.root, "rows", "\n\n".join(filter(None, rows)))
