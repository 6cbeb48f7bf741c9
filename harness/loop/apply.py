"""Put a change that passed into force, and tell of it. Each step can be redone after a kill."""

import time

from harness.changes.arm import Arm
from harness.changes.candidate import CANDIDATES, from_patch
from harness.changes.commit import Busy, Committer
from harness.errors import UserError
from harness.loop.watches import Watch, Watches
from harness.probing.adopt import adopt, wind_up
from harness.probing.history import Adoption, adoptions
from harness.probing.project import Project
from harness.store import mailbox
from harness.store.notes import JOURNAL, append_note, is_noted
from harness.suites.task import NO_TASKS

LONGEST_QUOTE = 300


def announce(project: Project, event: str, details: str) -> None:
    """A notice and a line in the journal, once."""
    if not is_noted(project.root, JOURNAL, event):
        try:
            mailbox.post_notice(project.root, f"{event} {details}")
        except OSError as error:
            details += f" (The notice was not posted: {error})"
        append_note(project.root, JOURNAL, f"{event} {details}")


def try_to_apply(project: Project, watches: Watches, watch: Watch) -> None:
    """Leaves the watch open, still waiting, or dropped."""
    patch = f"{CANDIDATES}/{watch.name}.patch"
    if adoption := _committed(project, watch):
        wind_up(project, adoption, patch, f"Verdict: {adoption.verdict}.")
    else:
        try:
            adoption = _commit(project, watches, watch, patch)
        except Busy as error:
            watch.reason = str(error)
        except UserError as error:
            watch.state, watch.reason = "dropped", str(error)
            append_note(project.root, JOURNAL, f"Did not apply {watch.name}. {error}")
    if adoption:
        _tell(project, watch, adoption)
        watch.state, watch.adoption = "open", adoption.id
    watches.save(watch)


def _commit(project: Project, watches: Watches, watch: Watch, patch: str) -> Adoption:
    settings = project.settings.loop
    if not (settings.allows("full") and settings.auto_apply):
        raise UserError("probe.yaml no longer allows it.")
    if not (project.root / patch).is_file():
        raise UserError(f"{patch} is gone.")
    watch.parent = project.repo.commit("HEAD")
    watch.applied = watch.since = time.time()
    watches.save(watch)
    # The evidence and the guard are read again, for the patch and the baseline as they are now.
    return adopt(
        project, watch.parent, from_patch(project.repo, watch.parent, project.root / patch)
    )


def _committed(project: Project, watch: Watch) -> Adoption | None:
    """The commit of a try that was killed before it could say so."""
    repo = project.repo
    with Committer.locked(repo):
        named = (each for each in adoptions(repo) if each.candidate == watch.name)
        return next((a for a in named if repo.find_commit(f"{a.id}^") == watch.parent), None)


def _tell(project: Project, watch: Watch, adoption: Adoption) -> None:
    refs = (f"{adoption.id}^", adoption.id)
    old, new = (_arm(project, ref) for ref in refs)
    known = old.system.splitlines()
    if added := " ".join(line for line in new.system.splitlines() if line and line not in known):
        change = f'The prompt now says: "{added:.{LONGEST_QUOTE}}".'
    else:
        change = f"It changes {', '.join(project.repo.changed_paths(*refs)):.{LONGEST_QUOTE}}."
    watch.reason = toggles_to_set(project, *refs)
    watched = f"Watching the next {project.settings.loop.watch_turns} turns."
    details = " ".join(filter(None, [watch.reason, change, watched]))
    announce(project, f"Applied {watch.title} ({adoption.id[:12]}).", details)


def toggles_to_set(project: Project, before: str, after: str) -> str:
    """A host's tools are set in its permissions, which nothing machine-made may touch."""
    old, new = (_arm(project, commit).settings.tools for commit in (before, after))
    words = {True: "on", False: "off", None: "back to its default"}
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    toggles = ", ".join(f"`{name}` {words[new.get(name)]}" for name in changed)
    return toggles and f"It is not live: toggles hold in probes only. Turn {toggles} in your host."


def _arm(project: Project, commit: str) -> Arm:
    return project.resolver(NO_TASKS).resolve("", commit)
