"""Trigger cases: prompts that should, or should not, load a skill."""

import glob
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from harness.config.check_kinds import as_list, as_text
from harness.config.checks import Check
from harness.digest import digest
from harness.errors import UserError
from harness.probing.held_out import plain
from harness.probing.project import Project
from harness.skills.catalogue import Found, own_skills
from harness.skills.records import Records
from harness.skills.triggers.stage import Stage
from harness.store.database import Store
from harness.suites.load import load_each, load_suites
from harness.suites.task import NO_TASKS, Measurement, Suite, Task

Origin = Literal["file", "episode", "model"]

TRIGGER_FILES = ("*trigger*.json", "evals/*trigger*.json", "evals/*trigger*.y*ml")
EPISODES_PER_SKILL = 60
SHORTEST_FOLLOW_UP = 25
"""A shorter request, such as "go on", means nothing without its conversation."""


@dataclass(frozen=True)
class Case:
    prompt: str
    wanted: tuple[str, ...]
    unwanted: tuple[str, ...]
    """Names or patterns. A case that wants some skills wants no others."""
    origin: Origin
    written: Task | None = None
    """The task in the user's file, which may bring a history or a workspace."""

    @classmethod
    def of(cls, prompt: str, skill: str, should_load: bool, origin: Origin) -> Case:
        wanted, unwanted = ((skill,), ()) if should_load else ((), (glob.escape(skill),))
        return cls(prompt, wanted, unwanted, origin)

    @property
    def id(self) -> str:
        history = self.written.messages if self.written else ()
        return f"prompt-{digest(plain(self.prompt), history)[:10]}"

    def should_load(self, skill: str) -> bool | None:
        """None when the case does not say."""
        if self.wanted:
            return skill in self.wanted
        return False if any(fnmatchcase(skill, each) for each in self.unwanted) else None


def find_cases(
    project: Project, store: Store, skills: Sequence[Found], files: Sequence[Path] = ()
) -> list[Case]:
    """From `files` alone, when any are given. A user's label overrules a model's."""
    if missing := [file for file in files if not file.exists()]:
        raise UserError(f"{missing[0]}: no such file. Check the path after --cases.")
    if files:
        tasks = load_suites(project.root, [str(file.absolute()) for file in files]).tasks
        if not (cases := _merged(_from_tasks(tasks))):
            raise UserError(
                f"{files[0]} has no trigger case. Write a list such as "
                '[{"prompt": "…", "expected_skill": "NAME"}], with null for no skill.'
            )
        return cases
    skills = own_skills(skills)
    tasks = [
        *(project.measurement().tasks if project.has_suites else ()),
        *_beside(project, skills),
    ]
    names = dict.fromkeys(each.name for each in skills)
    episodes = _from_episodes(Records(store), names)
    return _merged([*_from_tasks(tasks), *episodes, *_from_model(store, skills)])


def about(cases: Iterable[Case], stage: Stage, skills: Collection[str]) -> list[Case]:
    """Those that say something of these skills, and want no skill that the stage lacks."""
    return [
        case
        for case in cases
        if all(name in stage.arm.skills for name in case.wanted)
        and any(case.should_load(name) is not None for name in skills)
    ]


def as_measurement(cases: Sequence[Case], stage: Stage, skills: Collection[str]) -> Measurement:
    """An ordinary suite, which holds `skills` to each case."""
    project = stage.project
    suite = Suite("skill triggers", project.root, first_move_only=True)

    def names(skill: str) -> list[str]:
        """Codex knows a skill by its folder."""
        known = [skill, Path(stage.arm.skills[skill].folder).name]
        return list(dict.fromkeys(map(glob.escape, known)))

    tasks = []
    for case in cases:
        checks = [Check("used_skill", names(name), {"match": "any"}) for name in case.wanted]
        if barred := [n for name in skills if case.should_load(name) is False for n in names(name)]:
            checks.append(Check("not_used_skill", barred))
        tags = ["should load" if case.wanted else "should not load"]
        tags += [] if case.origin == "file" else ["model-labelled"]
        task = case.written or Task("", suite, f"a case ({case.origin})", case.prompt, {}, {}, ())
        tasks.append(replace(task, id=case.id, suite=suite, checks=(*checks,), tags=(*tags,)))
    suites = project.measurement() if project.has_suites else NO_TASKS
    return Measurement(stage.pinned(tasks), suites.paths)


def _beside(project: Project, skills: Sequence[Found]) -> Iterator[Task]:
    folders = [project.root, *(each.path.parent for each in skills)]
    found = {
        str(file) for folder in folders for form in TRIGGER_FILES for file in folder.glob(form)
    }
    for suite in load_each(project.root, sorted(found)) if found else ():
        if suite.error:
            logging.getLogger("harness").warning(f"A trigger file is left out. {suite.error}")
        yield from suite.tasks


def _from_tasks(tasks: Iterable[Task]) -> Iterator[Case]:
    """Those whose checks ask about skills and nothing else."""
    for task in tasks:
        asked: dict[bool, list[str]] = {False: [], True: []}
        for check in task.checks:
            asked[check.negated] += map(as_text, as_list(check.value))
        if task.checks and all(
            c.base == "used_skill" and "match" not in c.options for c in task.checks
        ):
            yield Case(task.input, (*asked[False],), (*asked[True],), "file", task)


def _from_episodes(records: Records, skills: Iterable[str]) -> Iterator[Case]:
    for skill in skills:
        # When the user calls a skill by name, its description has no part in the choice.
        called = re.compile(rf"(?<!\S)[/$]{re.escape(skill)}(?![\w/-])")
        for task, verdict in records.verdicts(skill, EPISODES_PER_SKILL):
            shortest = SHORTEST_FOLLOW_UP if task.user_messages[:-1] else 1
            is_choice = len(task.user_goal) >= shortest and not called.search(task.user_goal)
            if is_choice and verdict in ("matched", "misapplied"):
                yield Case.of(task.user_goal, skill, verdict == "matched", "episode")


def _from_model(store: Store, skills: Sequence[Found]) -> Iterator[Case]:
    """They were labelled by a skill's body, and hold only while it is the same."""
    query = "SELECT prompt, should_load FROM trigger_cases WHERE skill = ? AND body = ?"
    for found in skills:
        for row in store.db.execute(query, (found.name, body_of(found))):
            yield Case.of(row["prompt"], found.name, row["should_load"], "model")


def body_of(found: Found) -> str:
    return digest(found.skill and found.skill.body)


def _merged(cases: Iterable[Case]) -> list[Case]:
    """One case for each prompt, from the first kind of origin that has it."""
    found: dict[str, Case] = {}
    for case in cases:
        first = found.setdefault(case.id, case)
        if first is not case and first.origin == case.origin:
            barred = replace(first, wanted=())
            added = [name for name in case.wanted if barred.should_load(name) is None]
            wanted = (*dict.fromkeys([*first.wanted, *added]),)
            found[case.id] = replace(first, wanted=wanted, unwanted=first.unwanted + case.unwanted)
    return list(found.values())
