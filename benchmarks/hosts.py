"""The real hosts against a scripted model: what a probe adds to them, and what replay saves.

`overhead` and `replay` install the pinned hosts and run them where only loopback exists.
`logs FILE...` measures the log readers.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from harness.agents.hosts.endpoint import Endpoint
from harness.agents.registry import agent_class
from harness.config.probe import ProbeSettings
from harness.models.gateway import Gateway
from harness.probing.project import Project as Probed
from harness.sandbox.sandbox import Sandbox
from harness.transcripts.logs import read_turns
from tests.support import host_stories, hosts
from tests.support.model_server import ModelServer, Request
from tests.support.project import Project

LOG_BYTES = 200 * 10**6
ALONE = "A question outside any probe"


@contextmanager
def story(host: str, tasks: int, **probe: object) -> Iterator[tuple[Project, ModelServer]]:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        os.environ.update(host_stories.variables(model))
        project = Project.create(Path(folder))
        project.git("config", "user.name", "Benchmark")
        project.git("config", "user.email", "benchmark@example.org")
        host_stories.one_task_in_ten_loads_the_skill(project, model, host, tasks, **probe)
        yield project, model


def replay(host: str, tasks: int) -> None:
    """Either arm may make a shared call first, so the candidate's price is the extra calls."""
    with story(host, tasks, concurrency=2) as (project, model):
        ran = project.probe("body", "--full")
        trials = project.trials(ran)
        assert all(trial["score"] == 1 for trial in trials), ran.stderr
        calls = dict.fromkeys(("baseline", "body"), 0)
        for trial in trials:
            calls[trial["arm"]] += trial["paid_calls"] + trial["replayed_calls"]
        extra = len(model.requests) - calls["baseline"]
        print(
            f"{host}: the candidate made {calls['body']} calls on {tasks} tasks, and added "
            f"{extra} to those that the model served ({extra / calls['body']:.1%})"
        )


class TakingTurns:
    """A model that holds each request until the other side's next one arrives.

    So a probe and the host alone never run at once, and a drift in the machine's speed meets both.
    """

    def __init__(self, requests: int) -> None:
        self.seconds: dict[str, list[float]] = {"alone": [], "probed": []}
        """From each answer to that side's next request: the whole cost of one trial."""
        self._answered: dict[str, float] = {}
        self._left = requests
        self._held = ""
        self._changed = threading.Condition()

    def __call__(self, request: Request) -> str:
        side = "alone" if ALONE in request.text else "probed"
        with self._changed:
            if side in self._answered:
                self.seconds[side].append(time.perf_counter() - self._answered[side])
            self._held, self._left = side, self._left - 1
            self._changed.notify_all()
            assert self._changed.wait_for(lambda: self._held != side or not self._left, 120)
            self._answered[side] = time.perf_counter()
        return "Answered"


def overhead(host: str, tasks: int) -> None:
    with story(host, tasks, concurrency=1, replay=False) as (project, model):
        model.script = turns = TakingTurns(4 * tasks)
        with project.start("probe", "body", "--full") as probe:
            asyncio.run(run_alone(project.root, model, 2 * tasks))
            probe.communicate()
    alone, probed = turns.seconds["alone"], turns.seconds["probed"]
    added = [1000 * (within - without) for within, without in zip(probed, alone, strict=True)]
    margin = 1.96 * statistics.stdev(added) / len(added) ** 0.5
    print(
        f"{host}: {1000 * statistics.fmean(alone):.0f} ms alone, and a probe adds "
        f"{statistics.fmean(added):+.0f} ms (95% within {margin:.0f} ms, {len(added)} pairs)"
    )


async def run_alone(root: Path, model: ModelServer, runs: int) -> None:
    """The same command and files, prepared beforehand, with no sandbox and no gateway."""
    arm = replace(Probed.find(root).resolver().resolve("baseline", "HEAD"), folder=root)
    settings = ProbeSettings(sandbox="none")
    async with AsyncExitStack() as stack:
        gateway = await stack.enter_async_context(Gateway(settings))
        sandbox = await stack.enter_async_context(Sandbox(settings, root, ()))
        host = agent_class(arm.settings.agent.kind)(arm, gateway, sandbox)
        await host.start()
        prepared = []
        for _ in range(runs):
            box = await stack.enter_async_context(sandbox.box())
            box.lay(root / arm.settings.files[0], arm.settings.files[0])
            await host.furnish(box)
            env = host.configure(box, Endpoint(f"{model.url}/v1", host_stories.KEY))
            env = {**box.environment(), **env, host.home_variable: host.home_in(box)}
            env.pop("NODE_COMPILE_CACHE", None)  # dsh has none unless a probe gives it one
            prepared.append(([host.executable, *host.arguments(box, None)], box.workspace, env))
        for argv, cwd, env in prepared:
            subprocess.run(
                argv, cwd=cwd, env=env, input=ALONE.encode(), capture_output=True, check=True
            )


def logs(paths: list[Path]) -> None:
    for path in paths:
        data = path.read_bytes()
        with tempfile.NamedTemporaryFile() as large:
            large.writelines([data] * (LOG_BYTES // len(data)))
            large.flush()
            began = time.process_time()
            turns = sum(1 for _ in read_turns(Path(large.name)))
            speed = large.tell() / 10**6 / (time.process_time() - began)
        print(f"{path}, repeated: {turns} turns at {speed:.0f} MB of file per CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", nargs="?", choices=("overhead", "replay", "logs"), default="overhead"
    )
    parser.add_argument("files", nargs="*", type=Path, help="for `logs`: hosts' session logs")
    parser.add_argument("--host", action="append", choices=hosts.PACKAGES)
    parser.add_argument("--tasks", type=int, help="30 for `overhead`, 100 for `replay`")
    options = parser.parse_args()
    if options.what == "logs":
        return logs(options.files)
    if not hosts.is_offline():
        again = [sys.executable, "-m", "benchmarks.hosts", *sys.argv[1:]]
        sys.exit(hosts.run_offline(again).returncode)
    measure, tasks = {"overhead": (overhead, 30), "replay": (replay, 100)}[options.what]
    for host in options.host or hosts.PACKAGES:
        measure(host, options.tasks or tasks)
    return None


if __name__ == "__main__":
    main()
