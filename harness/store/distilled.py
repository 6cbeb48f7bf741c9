"""The distilled skills, as files under .harness/skills/."""

from pathlib import Path

from harness.config.skill import SKILL_FILE, Skill, parse_skill
from harness.errors import UserError
from harness.store.database import STORE_FOLDER

SKILLS = "skills"


def skill_path(name: str) -> str:
    return f"{STORE_FOLDER}/{SKILLS}/{name}/{SKILL_FILE}"


def read_distilled(root: Path) -> list[tuple[Skill, bytes]]:
    """Each skill that a host could load, with its file. Those that the user took over count too."""
    found = []
    for file in sorted(root.glob(skill_path("*"))):
        try:
            data = file.read_bytes()
            found.append((parse_skill(data, skill_path(file.parent.name)), data))
        except UserError, OSError:
            continue
    return found


def distilled_skills(root: Path) -> list[Skill]:
    return [skill for skill, _ in read_distilled(root)]
