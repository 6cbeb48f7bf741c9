"""What the panel's pages show, and what its buttons do."""

import html
import re
import threading
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from harness.loop.watches import Stage
from harness.reports.result import Verdict
from harness.serve.panel import language
from harness.serve.panel.routes import PAGES
from harness.skills import replies
from harness.skills.dream.record import Status
from harness.skills.episode import EpisodeState, TurnEnd
from harness.skills.learned import LISTS
from harness.study.jobs import JobState, Kind
from harness.study.lesson import LessonStatus
from tests.support.dream_story import dream, dreaming, give_user_the_skill, is_dreaming, misuse
from tests.support.panel import fill, run_id, served
from tests.support.quiz import MODEL
from tests.support.study import configure, imported, source, studied, task

DETAILS = ["/candidates/patch", "/skills/skill", "/study/note", "/study/source", "/study/lesson"]


@pytest.fixture
def panel(project):
    with served(project) as client:
        yield client


def link(page, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>[^<]*{re.escape(text)}', page)[1])


def test_every_page_of_a_new_project_says_what_to_do(project, panel):
    project.write("probe.yaml", {})
    for path in PAGES.keys() - DETAILS:
        assert 'class="empty"' in panel.page(path), path
    for path in DETAILS:
        answer = panel.get(f"{path}?id=x&name=x")
        assert answer.status in (400, 404) and "<code>x</code>" in answer.text


def test_text_stays_text_on_every_page_in_both_languages(project, panel):
    for path in fill(project, tail='"><b id=x>{{ 7 * 6 }}{0}'):
        for tongue in ("en", "zh"):
            page = panel.page(path, Accept_Language=tongue)
            own = re.findall(r'(?:href|action)="(?!data:|https:)([^"]*)', page)
            assert all(address.startswith(f"{panel.base}/") for address in own), path
            assert "<b id" not in page and "x&gt;42" not in page, path
            assert "&lt;b id=x&gt;{{ 7 * 6 }}{0}" in page or path in ("/candidates", "/study/jobs")
    assert "<b id" not in panel.page("/memory?q=%22%3E%3Cb+id%3E")
    assert "<b id" not in panel.get("/study/note?id=%3Cb+id%3E").text


def test_a_candidate_leads_to_its_patch_its_verdict_and_its_report(quiz, panel):
    quiz.patch("better", {"prompt.md": "Skill 90."}).write("candidates/broken.patch", "No patch")
    report_path = f"/reports/{quiz.probe('better').json['run']}/report.html"
    quiz.write("harness/__main__.py", "raise SystemExit('the wrong harness')")
    quiz.write("harness/__init__.py", "")

    page = panel.settled("/candidates")

    assert "harness adopt better" in page and ">unreadable<" in page
    assert "<ins>+Skill 90.</ins>" in panel.page(link(page, "better"))
    assert link(page, "Report") == link(panel.page("/"), "better") == panel.base + report_path
    assert panel.page(link(page, "Report")) == quiz.read(report_path[1:])

    assert quiz.run("adopt", "better").code == 0
    with served(quiz) as later:
        assert link(later.settled("/candidates"), "Try better") == later.base + report_path


def test_lists_are_paged_and_a_damaged_run_hides_no_other(project, panel):
    fill(project, episodes=30, probes=30, others=30)
    project.write({f"reports/{run_id(29)}/result.json": "{"})
    project.write({f"reports/{run_id(28)}/result.json": None})
    first = panel.page("/probes")
    assert "result.json" in first and "was cut short" in first and "terse-27" in first
    second = panel.page(link(first, "Next"))
    assert re.findall(r">terse-(\d+)<", second) == list("43210") and 'rel="next"' not in second
    for path, row in {"/skills/calls": "<details", "/study": "<article"}.items():
        assert [panel.page(f"{path}?page={n}").count(row) for n in (1, 2, 3)] == [25, 5, 0]
    assert panel.page("/memory/turns?page=2").count("read → bash") == 5
    for number in ("0", "-1", "x", "9" * 30, "%D9%A3"):
        assert panel.get(f"/probes?page={number}").status == 400


def test_two_calls_show_no_score(project, panel):
    fill(project, episodes=2)
    for path in ("/", "/skills", "/skills/skill?name=pdf-forms"):
        page = panel.page(path)
        assert "too few for a score" in page and "<meter" not in page
        assert "confidence</small>" not in page


def test_a_note_leads_to_its_sources_and_revisions(project, model, panel):
    studied(configure(project), model, "a/b c?", "Short lines scan well.")
    stored = project.run("study", "show", "a/b c?", "--json").json["stored"]
    earlier = source("old", stored, artifactId="a/b c?", url="javascript:alert(1)")
    studied(project, model, "merged", kind="memory", sources=[earlier])

    old = panel.page(link(panel.page("/study?q=scan"), "Notes on a/b c?"))
    assert "Short lines scan well." in panel.page(link(old, "a/b c?-source"))
    new = panel.page(link(old.partition("Superseded by")[2], "Notes on merged"))
    assert panel.page(link(new, "Notes on a/b c?")) == old
    artifact = panel.page(link(new.partition("<table")[2], "old"))
    assert panel.page(link(artifact, "a/b c?")) == old and 'href="javascript' not in artifact


def test_jobs_that_wait_and_files_that_were_refused_are_listed(project, panel):
    imported(configure(project), task("far", due=1e300, sources=[source("s", asOf="last week")]))
    project.write("inbox/bad.json", {"version": 2}).run("study", "run")
    page = panel.page("/study/jobs")
    assert ">pending<" in page and "bad.json" in page
    assert "last week" in panel.page(link(page, "far"))


def test_a_dream_runs_once_and_holds_up_no_page(project, model, home, panel):
    may_answer, script = threading.Event(), dreaming()
    model.script = lambda asked: (not is_dreaming(asked) or may_answer.wait(60)) and script(asked)
    give_user_the_skill(home)
    misuse(project.write("probe.yaml", {"skills": {"enabled": True, "model": MODEL}}))

    for _ in range(2):
        assert panel.post("/skills/dreams/run").status == 303
    assert "Dreaming." in panel.page("/skills/dreams") and "misapplied" in panel.page(
        "/skills/calls"
    )
    may_answer.set()

    page = panel.settled("/skills/dreams")
    assert page.count("<article") == 1 and "harness skills adopt" in page and "Revert" not in page


def test_a_dream_that_cannot_begin_says_why(project, panel):
    project.write("probe.yaml", {})
    panel.post("/skills/dreams/run")
    assert "It is off." in panel.settled("/skills/dreams")


def test_revert_restores_the_bytes_unless_the_file_has_changed(project, model, home, panel):
    model.script, path = dreaming(), give_user_the_skill(home)
    original = path.read_bytes()
    misuse(project.write("probe.yaml", {"skills": {"enabled": True, "model": MODEL}}))
    (edit,) = dream(project)["edits"]
    form = {"edit": edit["id"]}
    assert "never applied" in panel.post("/skills/dreams/revert", form).text
    assert project.run("skills", "adopt", edit["id"], "--force").code == 0
    edited = path.read_bytes()

    path.write_bytes(edited + b"Mine.")
    panel.post("/skills/dreams/revert", form)
    assert ">conflict<" in panel.page("/skills/dreams") and path.read_bytes().endswith(b"Mine.")

    path.write_bytes(edited)
    assert panel.post("/skills/dreams/revert", form).status == 303
    assert ">reverted<" in panel.page("/skills/dreams") and path.read_bytes() == original


def test_broken_settings_or_a_broken_store_give_the_cause(project, panel):
    project.write("probe.yaml", "repeets: 2")
    assert "probe.yaml, line 1" in panel.get("/").text
    project.write({"probe.yaml": {}, ".harness/store.sqlite": "No database" * 99})
    assert "is damaged" in panel.get("/memory").text
    assert "No probe has run yet." in panel.page("/probes")


def test_the_language_follows_the_browser_until_one_is_chosen(panel):
    assert "探测" in panel.page("/probes", Accept_Language="fr, zh-CN;q=0.9, en;q=0.8")
    cookie = panel.get("/probes?lang=en").headers["Set-Cookie"].partition(";")[0]
    assert "探测" not in panel.page("/probes", Accept_Language="zh", Cookie=cookie)
    assert "Set-Cookie" not in panel.get("/probes?lang=xx").headers


def test_every_phrase_and_every_state_is_translated():
    chinese, folder = language.chinese(), Path(language.__file__).with_name("templates")
    text = "".join(path.read_text() for path in folder.iterdir())
    kinds = (Verdict, Stage, Status, EpisodeState, TurnEnd, JobState, Kind, LessonStatus)
    words = [
        word for kind in (*kinds, replies.Verdict, replies.RootCause) for word in get_args(kind)
    ]
    words = {word.replace("_", " ") for word in (*words, *LISTS, *replies.Prediction.model_fields)}
    assert (set(re.findall(r'\b_\("(.*?)"[,)]', text)) | words) - chinese.keys() == set()
    for pair in chinese.items():
        english, translated = ({part[1] for part in Formatter().parse(p)} - {None} for p in pair)
        assert english == translated, pair
