"""What file modes keep from an ordinary user, but not from a probe that runs as root.

Hiding one costs every trial a mount. So those that hold no secret, as in most containers, stay.
"""

import os
import re
import stat
from pathlib import Path

from harness.sandbox.folders import walk

PASSWORD_FILES = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-")
KEY_FOLDERS = ("/etc/ssh", "/etc/ssl/private")
# The second field of an account with no password holds only these marks.
WITHOUT_HASHES = re.compile(rb"(?:[^:\n]*:[!*]*:.*\n)*")


def root_secrets() -> list[Path]:
    if os.getuid():
        return []
    return [
        *filter(_may_hold_a_hash, map(Path, PASSWORD_FILES)),
        *filter(_holds_a_private_file, map(Path, KEY_FOLDERS)),
    ]


def _may_hold_a_hash(file: Path) -> bool:
    try:
        return not WITHOUT_HASHES.fullmatch(file.read_bytes())
    except OSError:
        return True


def _holds_a_private_file(folder: Path) -> bool:
    modes = [entry.stat(follow_symlinks=False).st_mode for _, entry in walk(folder)]
    return bool(modes) and not all(mode & stat.S_IROTH for mode in (folder.stat().st_mode, *modes))
