"""From a git tree to an arm. This is the one definition of an arm's files."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.changes.arm import NOWHERE, Arm
from harness.changes.repository import LINK, Entry, Repository
from harness.changes.tree import Tree, is_within
from harness.config.files import decode, parse_settings
from harness.config.harness import HARNESS_FILE, HOSTS, HarnessSettings
from harness.config.skill import SKILL_FILE, Skill, parse_skill
from harness.digest import digest
from harness.errors import UserError

# Any other agent is a program, which can read anything.
READS_ONLY_NAMED_FILES = ("chat", "tools", *HOSTS)


@dataclass(frozen=True)
class Resolver:
    repo: Repository
    measurement: frozenset[str]
    """The files and folders that no arm holds."""
    sources: Sequence[str] | None
    first_harness: Path
    """The harness.yaml for a tree that has none yet, as before its first commit."""

    def resolve(self, name: str, tree_id: str) -> Arm:
        tree = Tree(self.repo, tree_id)
        own = tree.under(HARNESS_FILE).get(HARNESS_FILE)
        settings_file = tree.entries[own] if own else self._first_harness()
        label = f"{HARNESS_FILE} in `{name}`"
        settings = parse_settings(HarnessSettings, self.repo.read(settings_file), label)
        named: dict[str, Entry] = {}
        for path in settings.named_paths:
            found = self._named(tree, path, label)
            # Git tracks no empty folder, so an arm may well lack a skills folder.
            if own and not found and path not in settings.skills:
                raise UserError(
                    f"{label} names {path}, which git does not hold there. "
                    "Commit the file, or correct the path."
                )
            named |= found
        files = self._readable(tree, settings) | named
        files.pop(HARNESS_FILE, None)
        rows = self._rows(settings, files)
        skills, unreadable = self._skills(settings, named)
        return Arm(
            name=name,
            settings=settings,
            folder=NOWHERE,
            files=files | {HARNESS_FILE: settings_file},
            rows=rows,
            # The parsed settings stand for their file, so that a comment changes nothing.
            digest=digest(settings.model_dump(exclude_defaults=True), files),
            skills=skills,
            unreadable_skills=unreadable,
            link_targets=frozenset(tree.followed),
        )

    def _first_harness(self) -> Entry:
        if not self.first_harness.is_file():
            raise UserError(f"There is no {HARNESS_FILE}. Run `harness init` to write one.")
        return self.repo.store(self.first_harness.read_bytes())

    def _named(self, tree: Tree, path: str, label: str) -> dict[str, Entry]:
        found = tree.under(path)
        allowed = {
            shown: tree.entries[stored]
            for shown, stored in found.items()
            if not is_within(stored, self.measurement)
        }
        if found and not allowed:
            raise UserError(
                f"{label} names {path}, which belongs to the measurement. No agent may see that: "
                "give the harness a file of its own."
            )
        return allowed

    def _readable(self, tree: Tree, settings: HarnessSettings) -> dict[str, Entry]:
        if settings.agent.kind in READS_ONLY_NAMED_FILES:
            return {}
        files = {p: e for p, e in tree.entries.items() if not is_within(p, self.measurement)}
        if self.sources is not None:
            wanted = re.compile("|".join(map(_glob_pattern, self.sources)))
            files = {path: entry for path, entry in files.items() if wanted.fullmatch(path)}
        # Named files are real ones, so a link on the way to them gives way to what it leads to.
        named = settings.named_paths
        links = [path for path in tree.followed & files.keys() if files[path].mode == LINK]
        for link in sorted(links):
            if is_within(link, named) or any(is_within(path, [link]) for path in named):
                del files[link]
                found = tree.under(link).items()
                files |= {shown: files[stored] for shown, stored in found if stored in files}
        return files

    def _rows(self, settings: HarnessSettings, files: Mapping[str, Entry]) -> dict[str, str]:
        rows = {}
        for row in settings.prompt:
            if row.disabled:
                continue
            if row.text is not None:
                rows[row.id] = row.text.strip()
            elif row.file and row.file in files:
                text = decode(self.repo.read(files[row.file]), row.file)
                rows[row.id] = text.replace("\r\n", "\n").strip()
            elif any(is_within(path, [str(row.file)]) for path in files):
                raise UserError(f"Prompt row `{row.id}` names a folder, {row.file}. Name a file.")
        return rows

    def _skills(
        self, settings: HarnessSettings, files: Mapping[str, Entry]
    ) -> tuple[dict[str, Skill], list[str]]:
        skills: dict[str, Skill] = {}
        unreadable = []
        for path, entry in files.items():
            folder, file = posixpath.split(path)
            parent = posixpath.dirname(folder) or "."
            if file != SKILL_FILE or not {folder, parent} & set(settings.skills):
                continue
            try:
                skill = parse_skill(self.repo.read(entry), path)
            except UserError as error:
                unreadable.append(str(error))
                continue
            if (first := skills.setdefault(skill.name, skill)).body != skill.body:
                unreadable.append(f"{path} has the name of {first.folder}. Rename one of them.")
        return skills, unreadable


def _glob_pattern(glob: str) -> str:
    """`**` crosses folders and `*` does not. A folder stands for all that is in it."""
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    path = posixpath.normpath(glob)
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", "**" if path == "." else path)
    return "".join(meanings.get(piece) or re.escape(piece) for piece in pieces) + "(?:/.*)?"
