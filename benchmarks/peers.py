"""Times harness beside other evaluation tools: whole processes, against a mock that echoes."""

import argparse
import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.speed.install import PACKAGES, install
from benchmarks.speed.measure import Timing, measure
from benchmarks.speed.table import markdown
from benchmarks.speed.workloads import WORKLOADS, Workload

# bubblewrap brings up loopback in the new network namespace. The files stay as they are.
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    options = _parse(argv)
    if not options.offline:
        if not shutil.which("bwrap"):
            sys.exit("The peers run without a network, which needs Linux and bubblewrap.")
        for peer in options.peers:
            install(peer)
        again = [*OFFLINE, sys.executable, "-m", "benchmarks.peers", *argv, "--offline"]
        if code := subprocess.call(again, cwd=Path(__file__).parents[1]):
            sys.exit(code)
        return
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network has more than loopback. Leave `--offline` out.")

    tools = ["harness", *options.peers]
    workloads = [
        replace(workload, tasks=math.ceil(workload.tasks * options.scale))
        for workload in WORKLOADS
        if workload.name in options.workloads
    ]
    with tempfile.TemporaryDirectory() as home:
        for tool in tools:  # untimed: bytecode, font lists and databases are made on first use
            measure(tool, Workload("warm-up", "chat", 10), Path(home))
        results = {each: _race(tools, each, options.repeats, Path(home)) for each in workloads}
    print(markdown(results))
    versions = ", ".join(PACKAGES[peer][0] for peer in options.peers)
    cores = os.process_cpu_count()
    print(f"\nMedian wall time of {options.repeats} on {cores} cores. Peers: {versions or 'none'}.")


def _race(tools: list[str], workload: Workload, repeats: int, home: Path) -> dict[str, Timing]:
    """The tools take turns, so that a change in the machine's load meets all of them."""
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    for _ in range(repeats):
        for tool in tools:
            timings[tool].append(timing := measure(tool, workload, home))
            print(f"{workload.name} {tool}: {timing.seconds:.2f} s", file=sys.stderr)
    return {
        tool: Timing(median(run.seconds for run in runs), max(run.megabytes for run in runs))
        for tool, runs in timings.items()
    }


def _parse(argv: list[str]) -> argparse.Namespace:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of tasks")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be above 0")
    return options


if __name__ == "__main__":
    main()
