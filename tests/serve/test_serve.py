"""`harness serve`: the schedule, and the panel beside it."""

import asyncio
import json
import signal
import threading
import urllib.request

from harness.serve import schedule, sessions
from harness.serve.schedule import Job, run_schedule
from tests.support import live, study


def run_until(project, jobs, is_done):
    async def run():
        running = asyncio.create_task(run_schedule(project.root, jobs))
        await asyncio.to_thread(live.wait_until, is_done)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(run())


def counting(runs, name, **options):
    async def run(_):
        runs.append(name)

    return Job(name, run, lambda _: 0, **options)


def test_a_job_that_fails_or_blocks_stops_no_other_and_a_pass_waits_for_the_turn(quiz, monkeypatch):
    monkeypatch.setattr(schedule, "TICK_SECONDS", 0.01)
    runs, released = [], threading.Event()
    sessions.begin_turn(quiz.root, "session", None, None)

    async def crash(_):
        runs.append("crash")
        raise RuntimeError

    async def block(_):
        released.wait()

    def is_done():
        if runs.count("crash") >= 3 and runs.count("steady") >= 3 and not released.is_set():
            runs.append("turn ended")
            sessions.end_turn(quiz.root, "session")
            released.set()
        return "pass" in runs

    jobs = (Job("crash", crash, lambda _: 0), Job("block", block, lambda _: 0))
    run_until(
        quiz, (*jobs, counting(runs, "steady"), counting(runs, "pass", between_turns=True)), is_done
    )
    assert runs.index("turn ended") < runs.index("pass")


def test_it_serves_the_panel_and_studies_until_a_signal(quiz, model):
    model.script = study.diligent
    study.configure(quiz, auto_run=True).write("inbox/style.json", study.task("style"))
    serve = quiz.start("serve", "--port", "0", "--json")
    try:
        url = json.loads("".join(serve.stdout.readline() for _ in range(3)))["url"]
        assert url.startswith("http://127.0.0.1:")
        assert urllib.request.urlopen(url).status == 200
        assert "already running" in quiz.run("serve", "--port", "0").stderr
        live.wait_until(lambda: study.states(quiz) == {"style": "done"})
    finally:
        serve.send_signal(signal.SIGTERM)
        _, stderr = serve.communicate()
    assert (serve.returncode, "failed" in stderr) == (0, False), stderr
