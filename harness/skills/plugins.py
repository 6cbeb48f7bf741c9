"""Where hosts keep the plugins that are installed."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError


class Installation(BaseModel):
    folder: Path = Field(alias="installPath")
    project: Path | None = Field(default=None, alias="projectPath")


class Installed(BaseModel):
    plugins: dict[str, list[Installation]]
    """By `plugin@marketplace`."""


def claude_code_plugins(home: Path, project: Path) -> list[tuple[str, Path]]:
    """The name and folder of each. Its cache also holds versions that are no longer in use."""
    try:
        listed = Installed.model_validate_json(
            (home / "plugins/installed_plugins.json").read_bytes()
        )
    except OSError, ValidationError:
        return []
    found = {}
    for name, installations in listed.plugins.items():
        # One for this project overrules the user's.
        for each in sorted(installations, key=lambda each: bool(each.project)):
            if not each.project or project.is_relative_to(each.project.resolve()):
                found[name] = each.folder
    return [(name.partition("@")[0], folder) for name, folder in found.items()]


def codex_plugins(home: Path) -> list[tuple[str, Path]]:
    """The name and folder of each, in the version that was installed last."""
    versions = sorted(home.glob("plugins/cache/*/*/*/"), key=lambda each: each.lstat().st_mtime)
    newest = {each.parent: each for each in versions}
    return [(plugin.name, folder) for plugin, folder in newest.items()]
