"""The guard: what a machine-made candidate may not change, judged by the tree that it gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.changes import surfaces
from harness.changes.arm import Arm
from harness.changes.candidate import Candidate
from harness.changes.repository import LINK, REGULAR, SUBMODULE, Entry
from harness.changes.resolve import Resolver
from harness.changes.tree import is_within
from harness.config.files import decode
from harness.config.harness import HARNESS_FILE
from harness.errors import UserError

# Matched without case, at any depth.
PROTECTED_PATHS = {
    "CI": r"\.(github|gitlab|gitea|forgejo|circleci|buildkite|ci|husky|githooks)|jenkinsfile"
    r"|codeowners|noxfile\.py|tox\.ini|\.(gitlab-ci|travis|drone|pre-commit-config)\.ya?ml"
    r"|(azure|bitbucket)-pipelines\.ya?ml",
    "git's own settings": r"\.git|\.git(attributes|ignore|modules)",
    surfaces.MEASUREMENT: r"probe\.yaml",
    surfaces.APPROVALS: r"\.codex/rules",
    surfaces.PLUGINS: r"\.(claude|codex)-plugin|\.(claude|codex|agents)/plugins|\.dsh/profiles",
}


class Refused(UserError):
    def __init__(self, name: str, faults: list[str]) -> None:
        listed = "".join(f"\n- {fault}" for fault in faults)
        super().__init__(f"`{name}` is machine-made, and is refused. No flag lifts this.{listed}")
        self.faults = faults


@dataclass(frozen=True)
class Inspection:
    faults: list[str]
    code: list[str]
    """The changed files that run, or say what runs. Only a person adopts a change with any."""
    arm: Arm | None = None
    """The harness that it gives, unless that cannot be read."""


def require_allowed(resolver: Resolver, baseline: str, candidate: Candidate) -> Inspection:
    inspection = inspect(resolver, baseline, candidate.tree)
    if inspection.faults:
        raise Refused(candidate.name, inspection.faults)
    return inspection


def inspect(resolver: Resolver, baseline: str, tree: str) -> Inspection:
    repo = resolver.repo
    old, new = repo.entries(baseline), repo.entries(tree)
    paths = repo.changed_paths(baseline, tree)
    faults, code = [], []
    for path in paths:
        if fault := path_fault(resolver, path) or _kind_fault(path, old.get(path), new.get(path)):
            faults.append(fault)
        elif path != HARNESS_FILE:
            try:
                texts = [_text(resolver, side.get(path), path) for side in (old, new)]
                faults += _touches(path, *texts)
                if surfaces.may_run(path, *texts) or (path in new and new[path].mode != REGULAR):
                    code.append(path)
            except (ValueError, UserError) as error:
                faults.append(f"{path} cannot be read, so what it changes is unknown: {error}")
    before = resolver.resolve("baseline", baseline)
    try:
        after = resolver.resolve("the candidate", tree)
    except UserError as error:
        return Inspection([*faults, str(error)], code)
    unrefused = [path for path in paths if not path_fault(resolver, path)]
    faults += [*_outside(before, after, unrefused, old), *_settings_faults(resolver, before, after)]
    unlisted = [path for path in before.files.keys() - after.files.keys() if path in new]
    if before.settings.agent != after.settings.agent or not all(map(surfaces.is_prose, unlisted)):
        code.append(HARNESS_FILE)
    return Inspection(list(dict.fromkeys(faults)), code, after)


def path_fault(resolver: Resolver, path: str) -> str | None:
    """What is wrong with writing to this path, whatever is written."""
    parts = path.split("/")
    if {"", ".", ".."} & set(parts) or re.search(r"^~|[\x00-\x1f\\]|[^/]{256}", path):
        return f"{path!r} is no plain path inside the project."
    folded = path.casefold()
    if is_within(folded, {each.casefold() for each in resolver.measurement}):
        return f"{path} touches {surfaces.MEASUREMENT}."
    for surface, names in PROTECTED_PATHS.items():
        if re.search(f"(^|/)({names})(/|$)", folded):
            return f"{path} touches {surface}."
    return None


def _kind_fault(path: str, *entries: Entry | None) -> str | None:
    if any(entry and entry.mode in (LINK, SUBMODULE) for entry in entries):
        return f"{path} is a link or a submodule, which may lead out of the harness's files."
    return None


def _text(resolver: Resolver, entry: Entry | None, path: str) -> str:
    return decode(resolver.repo.read(entry), path) if entry else ""


def _touches(path: str, old: str, new: str) -> list[str]:
    return [f"{path} touches {surface}." for surface in surfaces.reached(path, old, new)]


def _outside(before: Arm, after: Arm, paths: list[str], old: dict[str, Entry]) -> Iterator[str]:
    """Naming one of the user's other files in harness.yaml does not make it the harness's."""
    own = {*before.files, *before.link_targets, *(row.file for row in before.settings.prompt)}
    held = {*after.files, *after.link_targets}
    for path in sorted({*paths, *held} - own):
        if path in old or path not in held:
            yield f"{path} is not one of the harness's files."


def _settings_faults(resolver: Resolver, before: Arm, after: Arm) -> Iterator[str]:
    """harness.yaml as it is understood, and what it newly puts in force or takes out of force."""
    if before.settings.agent.kind != after.settings.agent.kind:
        yield f"{HARNESS_FILE} changes the kind of agent, and with it {surfaces.SANDBOX}."
    dumps = [
        arm.settings.model_dump_json(include={"agent", "tools"}, indent=1)
        for arm in (before, after)
    ]
    for surface in surfaces.reached("agent.json", *dumps) + surfaces.reached(
        "rows.md", *_rows(before, after)
    ):
        yield f"{HARNESS_FILE} touches {surface}."
    for path in sorted(before.files.keys() - after.files.keys()):
        if not surfaces.is_prose(path):
            text = resolver.repo.read(before.files[path]).decode(errors="replace")
            yield from _touches(path, text, "")


def _rows(*arms: Arm) -> list[str]:
    return ["\n".join(["", *(row.text or "" for row in arm.settings.prompt)]) for arm in arms]
