"""The real hosts for tests and benchmarks: pinned installs, run where only loopback exists."""

import fcntl
import functools
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("HARNESS_TESTS_CACHE") or Path.home() / ".cache/harness-tests")
PACKAGES = {
    "dsh": "deepseek-harness-sdk==0.2.1rc2",
    "claude-code": "@anthropic-ai/claude-code@2.1.361",
    "codex": "@openai/codex@0.182.0",
}
INSIDE = "TESTS_RUN_OFFLINE"


def install(host):
    """The folder that holds the host's program, installed from its registry on first use."""
    package = PACKAGES[host]
    folder = CACHE / package.replace("/", "-").replace("==", "@").lstrip("@")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installed").open("a+") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        if not os.fstat(marker.fileno()).st_size:
            if host == "dsh":
                subprocess.run([sys.executable, "-m", "venv", folder], check=True)
                subprocess.run([folder / "bin/pip", "install", "-q", package], check=True)
            else:
                subprocess.run(["npm", "install", "-g", "--prefix", folder, package], check=True)
            marker.write(package)
    return folder / "bin"


def is_offline():
    return INSIDE in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def run_offline(argv, hosts=tuple(PACKAGES), **options):
    """Run a program with only loopback, a fresh home, no keys, and the pinned hosts on PATH."""
    pinned = [install(host) for host in hosts]
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    with tempfile.TemporaryDirectory(prefix="harness-offline-") as scratch:
        home, links = Path(scratch, "home"), Path(scratch, "bin")
        home.mkdir()
        links.mkdir()
        for name in ("dsh", "claude", "codex"):
            # A host that was not asked for must not be found further along PATH either.
            programs = [folder / name for folder in pinned if (folder / name).exists()]
            (links / name).symlink_to(programs[0] if programs else "/bin/false")
        env = {
            "PATH": f"{links}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "HARNESS_TESTS_CACHE": str(CACHE),
            INSIDE: "1",
        }
        script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
        return subprocess.run([*unshare, "sh", "-c", script, "sh", *argv], env=env, **options)


def offline(test):
    """Decorates a test so that it runs, fixtures included, in a pytest under `run_offline`."""

    @functools.wraps(test)
    def story(*args, **kwargs):
        if is_offline():
            return test(*args, **kwargs)
        node = os.environ["PYTEST_CURRENT_TEST"].rsplit(" ", 1)[0]
        argv = [sys.executable, "-m", "pytest", "-q", "-m", "", "-p", "no:cacheprovider", node]
        done = run_offline(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return story
