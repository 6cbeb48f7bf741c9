"""The bubblewrap command line for one confined program."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.sandbox.janitor import MARK
from harness.sandbox.view import Layout

SCRIPTS = Path(__file__).parent / "scripts"
# The folders of a box, and where a confined program sees them.
PLACES = {"workspace": "/trial/workspace", "home": "/trial/home", "tmp": "/tmp"}
RELAY, GATEWAY_SOCKET = "/trial/relay.py", "/trial/gateway.sock"
# Root cannot make the nested namespaces that `python` agents and some hosts need.
NOBODY = 65534
INSTALL = "install bubblewrap (apt install bubblewrap)"


class Bubblewrap:
    def __init__(self) -> None:
        self._program = shutil.which("bwrap")
        self._isolation = [
            *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent"),
            *("--uid", str(os.getuid() or NOBODY), "--gid", str(os.getgid() or NOBODY)),
            *("--cap-drop", "ALL", "--unsetenv", MARK),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm"),
        ]

    def problem(self) -> str | None:
        """Why nothing can be confined here. Some systems have the program but forbid its use."""
        if sys.platform != "linux":
            return "bubblewrap needs Linux"
        if not self._program:
            return f"bwrap is not on PATH; {INSTALL}"
        trial = [self._program, "--ro-bind", "/", "/", *self._isolation, "--unshare-net"]
        done = subprocess.run(
            [*trial, "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            return f"bubblewrap does not work here ({done.stderr.strip()}); allow user namespaces"
        return None

    def command(
        self,
        argv: Sequence[str],
        folder: Path,
        layout: Layout,
        mounts: Mapping[str, Path],
        network: bool,
        gateway: tuple[int, Path] | None,
    ) -> list[str]:
        command = [str(self._program), *self._isolation]
        if not network:
            command.append("--unshare-net")
        if gateway and not network:
            mounts = {**mounts, RELAY: SCRIPTS / "relay.py", GATEWAY_SOCKET: gateway[1]}
            argv = [sys.executable, "-IS", RELAY, str(gateway[0]), GATEWAY_SOCKET, *argv]
        for name, place in PLACES.items():
            command += ["--bind", f"{folder}/{name}", place]
        command += layout.arguments
        for place, source in mounts.items():
            command += ["--ro-bind", str(source), place]
        command += ["--dir", "/sys"]
        for place in (*layout.covers, "/dev", "/"):
            command += ["--remount-ro", place]
        # Last, as it brings many mounts along, and bubblewrap lists them all for each new one.
        command += ["--ro-bind-try", "/sys", "/sys"]
        return [*command, "--chdir", PLACES["workspace"], "--", *argv]
