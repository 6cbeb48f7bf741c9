"""A panel to visit, and a project with something made up for each of its pages."""

import asyncio
import http.client
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

from harness.loop.digest import write_digest
from harness.loop.observation import Failure, Observation
from harness.loop.observations import Observations
from harness.loop.watches import Watches
from harness.probing.project import Project
from harness.serve.panel.routes import PAGES
from harness.serve.panel.server import serving
from harness.skills.catalogue import find_skills
from harness.skills.dream.record import Dream, Dreams, Repair
from harness.skills.edits.records import Edit, Edits
from harness.skills.episode import Episode
from harness.skills.records import JUDGING, PREDICTING, Records
from harness.store.distilled import skill_path
from harness.store.notes import JOURNAL, LESSONS, append_note, write_whole
from harness.store.spending import Spending
from harness.study.jobs import Job, Jobs
from harness.study.lesson import Proposal, Revision, Trial
from harness.study.lesson_store import LessonStore
from harness.study.results import Citation, Result, Results
from harness.study.sources import Source, Sources
from tests.reports import runs
from tests.support.dream_story import NARROWED, PROPOSAL
from tests.support.live import wait_until
from tests.support.quiz import quiz_files
from tests.support.skill_story import FORM, MATCHED, MISAPPLIED, SHEET, TOO_WIDE, skill_file
from tests.support.study import EXPLORATION

SOURCE = "changelog/2026 #1?"
VERDICTS = [
    {},
    {"verdict": "no-improvement", "passed": False, "delta": 0.02, "interval": (-0.07, 0.11)},
    {"verdict": "regressed", "passed": False, "delta": -0.18, "interval": (-0.3, -0.05)},
    {"verdict": "inconclusive", "passed": False, "delta": None, "interval": None},
]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


@dataclass
class Client:
    url: str

    @property
    def origin(self):
        return f"http://{urlsplit(self.url).netloc}"

    @property
    def base(self):
        return urlsplit(self.url).path

    def ask(self, method, path, body=None, **headers):
        """Sends the path as it is written, below the base, and follows no redirect."""
        path = self.base + path.removeprefix(self.base)
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        given = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection.request(method, path, body, given)
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        return answer

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def page(self, path, **headers):
        answer = self.get(path, **headers)
        assert answer.status == 200, answer.text
        return answer.text

    def settled(self, path):
        """The page, once it has stopped reloading itself."""
        return wait_until(lambda: 'http-equiv="refresh"' not in (text := self.page(path)) and text)

    def post(self, path, form=(), **headers):
        usual = {"Origin": self.origin, "Content_Type": "application/x-www-form-urlencoded"}
        return self.ask("POST", path, urlencode(form), **usual | headers)


@contextmanager
def served(project):
    """The panel alone, with no schedule, on a free port."""
    loop, panel = asyncio.new_event_loop(), serving(project.root, 0)
    url = loop.run_until_complete(panel.__aenter__())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield Client(url.rstrip("/"))
    finally:
        asyncio.run_coroutine_threadsafe(panel.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def serve(project):
    """`harness serve` itself, and its process."""
    with project.start("serve", "--port", "0") as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield Client(line.split()[-1].rstrip("/")), process
        finally:
            process.terminate()


def run_id(number):
    return f"{datetime.fromtimestamp(1_790_000_000 + 3600 * number, UTC):%Y%m%d-%H%M%S}-00aa"


def fill(project, *, episodes=12, probes=5, skills=3, others=3, tail="", **settings):
    """Gives an address for each page. `tail` ends every text that a user or a model wrote."""
    names = ["pdf-forms", *(f"pdf-tool-{number}" for number in range(1, skills))]
    files = {f"skills/{n}/SKILL.md": skill_file(n, f"'{TOO_WIDE}{tail}'") for n in names}
    project.commit(quiz_files(skills={"enabled": True}, **settings) | files)
    project.patch("terse", {"prompt.md": f"Skill 70.{tail}\n"}, f"Ask for the city alone{tail}")
    for number in range(probes):
        name, fields = f"terse-{number}{tail}", VERDICTS[number % len(VERDICTS)]
        result = runs.result(runs.candidate(name, **fields), run=run_id(number))
        project.write(f"reports/{result.run}/result.json", result.model_dump_json().encode())
    opened = Project.find(project.root)
    with opened.store() as store, store.transaction():
        _add_episodes(store, find_skills(opened), episodes, tail)
        _add_memory(store, project.root, episodes, others, tail)
        _add_dreams(store, others, tail)
        lesson = _add_study(store, others, tail)
    queries = {
        "/candidates/patch": {"name": "terse.patch"},
        "/skills/skill": {"name": "pdf-forms"},
        "/study/note": {"id": "note-1"},
        "/study/source": {"id": SOURCE},
        "/study/lesson": {"id": lesson},
    }
    pages = [f"{path}?{urlencode(queries.get(path, {}))}".rstrip("?") for path in PAGES]
    return [*pages, "/memory?q=form", "/study?q=short", "/skills?order=worst"]


def _add_episodes(store, skills, count, tail):
    records = Records(store)
    for number in range(count):
        found, is_wrong = skills[number // 5 % len(skills)], number % 3 == 2
        call = {"status": "ok", "model": "openai/gpt-4o-mini", "tokens_in": 900, "tokens_out": 90}
        advice = {
            "mismatches": [{"expected": "A sum", "observed": "No sum", "cause": f"No cells{tail}"}],
            "recommendation": {"selection_rule": f"Do not load it for tables.{tail}"},
        }
        tools = [("read", True, "budget.xlsx"), ("bash", not is_wrong, f"pdftk form.pdf{tail}")]
        episode = Episode(
            id=f"episode-{number}",
            skill={"name": found.name, "version": found.version, "body_tokens": 1200}
            | {"description": found.description},
            started_at=time.time() - 600 * (count - number),
            state="judged",
            task={"user_goal": (SHEET if is_wrong else FORM) + tail},
            prediction={"fit": 0.7, "intent": f"Finish the document.{tail}"}
            | {"expected_use": ["List the fields", "Fill each in"]},
            trace={
                "tool_sequence": [{"name": n, "ok": ok, "brief": b} for n, ok, b in tools * 3],
                "assistant_texts": [f"I will list the fields first.{tail}", "Done."],
            },
            judgement=MISAPPLIED | advice if is_wrong else MATCHED,
            predicting=call,
            judging=call,
        )
        records.save(episode)
        with records.revising(found.name, found.version) as belief:
            belief.add_load(episode)
            belief.add_judgement(episode)
        for kind in (PREDICTING, JUDGING):
            Spending(store).add(kind, 990, 0.0002)


def _add_memory(store, root, turns, lines, tail):
    observations, watches = Observations(store), Watches(store)
    for number in range(turns):
        at = datetime.fromtimestamp(time.time() - 600 * (turns - number), UTC)
        turn = Observation("session", "one", number, at, task=(FORM, SHEET)[number % 2] + tail)
        turn.sequence, turn.steps, turn.prompt_tokens = ["read", "bash", "edit"], 4, 18_000
        turn.failures = [Failure("bash", "EXIT_1")] * (number % 2)
        observations.add(turn)
    distilled = root / skill_path("auto-read-bash")
    write_whole(distilled, skill_file("auto-read-bash", "Read, and then run.", f"1. read{tail}"))
    write_digest(root, observations.recent(200))
    watch = watches.get(watches.add("terse", f"Ask for the city alone{tail}"))
    watch.state, watch.adoption, watch.since = "open", "5d41402abc4b2a76", time.time() - 3000
    watches.save(watch)
    for number in range(lines):
        for name in (LESSONS, JOURNAL):
            append_note(root, name, f"Adopted `terse-{number}`: improved.{tail}")


def _add_dreams(store, count, tail):
    for number in range(count):
        edit = Edit(
            id=f"e{number:05}",
            dream_id=f"dream-{number}",
            skill="pdf-forms",
            kind="description",
            path="/home/user/.agents/skills/pdf-forms/SKILL.md",
            status=("suggested", "conflict", "applied")[number % 3],
            reasons=[f"confirmed: It loads less often when it should not.{tail}"],
            diff=f"--- before\n+++ after\n@@ -2,2 +2,2 @@\n name: pdf-forms\n"
            f"-description: {TOO_WIDE}\n+description: {NARROWED}{tail}",
            candidate="repair",
            patch="repair.patch",
            in_project=False,
            reports=[f"reports/{run_id(0)}/report.md"],
            waste_avoided={"value": 740, "interval": (410, 1060)},
            before_sha256="",
            after_sha256="",
            versions=("", ""),
        )
        repair = Repair(skill=edit.skill, case_ids=[], proposal=PROPOSAL, edit_ids=[edit.id])
        at = time.time() - 86_400 * (count - number)
        dream = Dream(id=edit.dream_id, trigger="schedule", started_at=at, mode="auto-apply")
        dream.status, dream.cases, dream.skills = "ok", 4, [repair]
        Edits(store).save(edit)
        Dreams(store).save(dream)


def _add_study(store, count, tail):
    """Each note supersedes the one before. Gives the id of a lesson that was revised."""
    text = f"Short lines scan well.\n\nEach entry opens with a verb.{tail}"
    url = f"https://example.org/{tail}"
    source = Source(id=SOURCE, text=text, as_of="2026-03-02T08:00:00Z", url=url, partial=True)
    for number in range(count):
        job = Job(f"note-{number}", "learn", 0, f"Note what makes it easy to scan.{tail}", [source])
        Jobs(store).enqueue(job)
        store.db.execute("UPDATE study_jobs SET state = 'done' WHERE id = ?", (job.id,))
        result = Result(
            job=job.id,
            kind=job.kind,
            title=f"Changelog style, part {number}{tail}",
            body=text,
            citations=[Citation(id=SOURCE, hash=source.hash, pages_read=[0], complete=False)],
            supersedes=[f"note-{number - 1}"] if number else [],
            at="2026-03-02T09:00:00Z",
            author_session="one",
            input_hash=job.hash,
            exploration=EXPLORATION,
        )
        Results(store).add(result)
    lessons = LessonStore(store)
    claim = Proposal(text=f"Open with a verb.{tail}", scope="Changelogs", evidence=[SOURCE])
    first = lessons.propose(claim, "note-1").id
    change = {"action": "revise", "reason": f"Too wide.{tail}", "scope": "Changelogs in English"}
    outcome = Source(id="outcome", text="It regressed.", as_of="2026-03-03T08:00:00Z")
    Sources(store).add(outcome)
    tried = {"decision": SOURCE, "outcome": outcome.id, "attribution": "model-decision"}
    lessons.record(Trial(id="t", lesson=first, session=run_id(0), verdict="contradicted", **tried))
    return lessons.revise(Revision(lesson=first, evidence=[SOURCE], **change), "human").id
