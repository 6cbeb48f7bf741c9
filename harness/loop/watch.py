"""Watch the turns that follow an applied change, and roll it back when they are worse."""

import time

from harness.changes.commit import Busy
from harness.loop.apply import announce, toggles_to_set, try_to_apply
from harness.loop.drift import MOST_WINDOWS, rule
from harness.loop.observations import Observations
from harness.loop.watches import Stage, Watch, Watches, moment
from harness.probing.adopt import Conflict, revert
from harness.probing.history import adoptions
from harness.probing.live_rows import publish_rows
from harness.probing.project import Project
from harness.store.database import Store
from harness.store.locks import in_turn
from harness.store.notes import JOURNAL, note_once


def open_watches(project: Project) -> list[Watch]:
    """Changes that wait to be applied or rolled back are among them."""
    length = project.settings.loop.watch_turns
    with project.store() as store:
        watches = Watches(store).unfinished()
        for watch in watches:
            watch.due = (watch.windows + 1) * length
            if watch.adoption:
                watch.turns = len(Observations(store).since(moment(watch.since), watch.due))
    return watches


def check_watches(project: Project) -> None:
    """Apply what waits, judge what is due, and finish whatever a killed process began."""
    with project.store() as store, in_turn(store.folder, "watches"):
        watches = Watches(store)
        for watch in (unfinished := watches.unfinished()):
            if watch.state == "waiting":
                try_to_apply(project, watches, watch)
            elif watch.state == "open":
                _judge(project, store, watch)
            if watch.state == "rolling back":
                _roll_back(project, watches, watch)
                break  # The turns so far say nothing about the other changes.
        if unfinished:
            publish_rows(project)


def _judge(project: Project, store: Store, watch: Watch) -> None:
    length, watches, turns = project.settings.loop.watch_turns, Watches(store), Observations(store)
    after = turns.since(moment(watch.since), MOST_WINDOWS * length)
    if len(after) < (watch.windows + 1) * length:
        return
    if not any(
        each.id == watch.adoption and not each.reverted_by for each in adoptions(project.repo)
    ):
        _end(project, watches, watch, "dropped", "It was reverted, or is not on this branch.")
        return
    before = turns.before(moment(watch.applied), MOST_WINDOWS * length)
    watch.windows = len(after) // length
    ruling = rule(before, after, length)
    if ruling and ruling.roll_back:
        watch.state, watch.reason = "rolling back", ruling.reason
    elif ruling:
        _end(project, watches, watch, "kept", ruling.reason)
    watches.save(watch)


def _roll_back(project: Project, watches: Watches, watch: Watch) -> None:
    change = f"{watch.title} ({watch.adoption:.12})"
    if not any(each.id == watch.adoption for each in adoptions(project.repo)):
        _end(project, watches, watch, "dropped", f"{watch.reason} It is not on this branch.")
        return
    try:
        revert(project, str(watch.adoption), watch.reason)
    except Busy as error:
        note_once(project.root, JOURNAL, f"The rollback of {change} waits.", str(error))
        return
    except Conflict:
        advice = f"Its lines have been edited since. To undo it: git revert {watch.adoption:.12}"
        announce(project, f"Could not roll back {change}.", f"{watch.reason} {advice}")
        watch.state = "conflict"
    else:
        toggles = toggles_to_set(project, str(watch.adoption), f"{watch.adoption}^")
        announce(project, f"Rolled back {change}.", f"{watch.reason} {toggles}")
        watch.state = "rolled back"
    watch.since = time.time()
    for other in watches.unfinished():
        if other.state == "open":
            other.since, other.windows = watch.since, 0
            watches.save(other)
    watches.save(watch)


def _end(project: Project, watches: Watches, watch: Watch, state: Stage, reason: str) -> None:
    event = f"Stopped watching {watch.title} ({watch.adoption:.12}): {state}."
    note_once(project.root, JOURNAL, event, reason)
    watch.state, watch.reason, watch.since = state, reason, time.time()
    watches.save(watch)
