"""What a box costs: many small trials at once, and a workspace with many installed files."""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from harness.config.probe import ProbeSettings
from harness.sandbox.sandbox import Sandbox
from harness.sandbox.templates import Templates

FILES_PER_PACKAGE = 30
CLONES = 3


async def small_trials(sandbox: Sandbox, trials: int, at_once: int) -> str:
    pending = iter(range(trials))

    async def lane() -> None:
        for number in pending:
            async with sandbox.box() as box:
                done = await box.run(["sh", "-c", "cat"], stdin=str(number))
            assert done.stdout == str(number), done.stderr

    started, cpu = time.perf_counter(), time.process_time()
    await asyncio.gather(*(lane() for _ in range(at_once)))
    wall, cpu = time.perf_counter() - started, time.process_time() - cpu
    return f"{trials} `sh` trials, {at_once} at once: {wall:.2f} s ({cpu:.2f} CPU s in the probe)"


async def large_workspace(sandbox: Sandbox, fixture: Path, files: int) -> str:
    """Ready means that a program has moved a file there, which the next must find in place."""
    templates = Templates(sandbox, sandbox.root, sandbox.root / "cache", [])
    template = await templates.build(fixture, None, None)
    ready = []
    for _ in range(1 + CLONES):
        started = time.perf_counter()
        async with sandbox.box(template) as box:
            done = await box.run(["mv", "node_modules/0/0.js", "node_modules/0/1.js"])
            ready.append(time.perf_counter() - started)
            assert done.code == 0, done.stderr
            how = "overlay" if box.enter else "copy"
    first, *later = ready
    return (
        f"{files} files by {how}: the first is ready in {first:.3f} s, and later ones in "
        f"{statistics.median(later):.3f} s (slowest of {CLONES}: {max(later):.3f} s)"
    )


def install(fixture: Path, files: int) -> None:
    for number in range(files):
        package, name = divmod(number, FILES_PER_PACKAGE)
        folder = fixture / f"node_modules/{package}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.js").write_text(f"module.exports = {number};\n" * 40)


async def measure(root: Path, options: argparse.Namespace) -> None:
    install(root / "fixture", options.files)
    for settings in (ProbeSettings(sandbox="auto"), ProbeSettings(sandbox="none")):
        async with Sandbox(settings, root, []) as sandbox:
            print(f"sandbox: {settings.sandbox} ({'' if sandbox.confined else 'not '}confined)")
            print(" ", await small_trials(sandbox, options.trials, options.at_once))
            print(" ", await large_workspace(sandbox, root / "fixture", options.files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--at-once", type=int, default=32)
    parser.add_argument("--files", type=int, default=30_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        asyncio.run(measure(Path(root), options))


if __name__ == "__main__":
    main()
