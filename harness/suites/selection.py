"""Part of a suite: by tag, or a seeded sample."""

import hashlib
from collections.abc import Sequence

from harness.config.files import suggest
from harness.errors import UserError
from harness.suites.parts import clean_tag
from harness.suites.task import Task


def by_tags(tasks: list[Task], only: Sequence[str], skip: Sequence[str], source: str) -> list[Task]:
    if not only and not skip:
        return tasks
    known = {tag.casefold(): tag for task in tasks for tag in task.tags}
    wanted, unwanted = ({clean_tag(tag).casefold() for tag in tags} for tags in (only, skip))
    for tag in sorted(wanted - known.keys()):
        hint = suggest(tag, sorted(known.values())) if known else "No task has any tag."
        raise UserError(f"{source}: no task has the tag `{tag}`. {hint}")

    def is_kept(task: Task) -> bool:
        tags = {tag.casefold() for tag in task.tags}
        return not tags & unwanted and (not wanted or bool(tags & wanted))

    if not (kept := list(filter(is_kept, tasks))):
        raise UserError(f"{source}: the tags leave no task. Skip fewer.")
    return kept


def sampled(tasks: list[Task], size: int | None, seed: int) -> list[Task]:
    """Each task's lot depends on its id alone, so a new row displaces at most one other.

    A task that must not break is always kept.
    """
    if size is None or size >= len(tasks):
        return tasks

    def lot(task: Task) -> bytes:
        return hashlib.blake2b(f"{seed} {task.id}".encode(errors="replace")).digest()

    guards = [task for task in tasks if task.must_not_break]
    others = sorted((task for task in tasks if not task.must_not_break), key=lot)
    kept = {task.id for task in guards + others[: max(size - len(guards), 0)]}
    return [task for task in tasks if task.id in kept]
