"""What a tool call did, whatever its host calls the tool and its arguments."""

import re
import shlex
from functools import lru_cache

from harness.transcripts.commands import files_shown
from harness.transcripts.transcript import Step

_ALIASES = {
    "bash": (
        "exec_command",
        "execute_bash",
        "bash_command",
        "local_shell",
        "powershell",
        "pwsh",
        "shell",
        "shell_command",
        "write_stdin",
    ),
    "read": ("read_file",),
    "write": ("write_file",),
    "edit": ("apply_patch", "multiedit", "notebookedit", "str_replace_editor"),
    "agent": ("task", "spawn_agent", "subagent"),
    "web_search": ("websearch",),
    "web_fetch": ("webfetch",),
    "todo": ("todowrite", "todo_write", "update_plan"),
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)


@lru_cache(1024)
def canonical_tool(name: str) -> str:
    """`Bash` and `exec_command` are both `bash`. Any other name is only lower-cased."""
    return _CANONICAL.get(name.lower(), name.lower())


def command_of(step: Step) -> str | None:
    """The shell command that a step ran."""
    if canonical_tool(step.tool or "") != "bash":
        return None
    command = step.arguments.get("command") or step.arguments.get("cmd")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if words[1:-1] in (["-lc"], ["-c"]) else shlex.join(words)
    return command if isinstance(command, str) else None


def files_named(step: Step) -> list[str]:
    """The files that a step read, wrote or edited with a tool for files."""
    if canonical_tool(step.tool or "") not in ("read", "write", "edit"):
        return []
    given = step.arguments
    if isinstance(path := given.get("file_path") or given.get("path"), str):
        return [path]
    if isinstance(changes := given.get("changes"), dict):
        return list(changes)
    return _PATCHED_FILE.findall(str(given.get("input", "")))


def files_read(step: Step) -> list[str]:
    """The files that a step read, with a read tool or a command such as `cat`."""
    if canonical_tool(step.tool or "") == "read":
        path = step.arguments.get("file_path") or step.arguments.get("path")
        return [path] if isinstance(path, str) else []
    return files_shown(command_of(step) or "")
