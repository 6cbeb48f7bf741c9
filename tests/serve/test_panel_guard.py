"""What the panel refuses. Every request goes to the test's own server."""

import asyncio
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from harness.errors import UserError
from harness.serve.panel.routes import PAGES
from harness.serve.panel.server import serving
from tests.support.dream_story import dreaming, give_user_the_skill, is_dreaming, misuse
from tests.support.live import wait_until
from tests.support.model_server import Delay
from tests.support.panel import Client, run_id, served
from tests.support.quiz import MODEL, quiz_files

REPORT = f"/reports/{run_id(0)}/report.html"
READING = [*PAGES, REPORT, "/style.css", "/nowhere"]
REVERT = "/skills/dreams/revert"
CHANGING = ["/skills/dreams/run", REVERT]
OTHER_HOSTS = ["other.test", "127.0.0.1.other.test", "localhost.other.test:80", "a@localhost"]


@pytest.fixture
def panel(project):
    project.write({"probe.yaml": {}, REPORT[1:]: "A report", "report.html": "Private"})
    with served(project) as client:
        yield client


def test_without_the_secret_in_its_address_nothing_is_read_or_changed(panel):
    for base in ("", "/%C3%A9", panel.base[:-1], f"{panel.base}0"):
        stranger = Client(panel.origin + base)
        answers = [*map(stranger.get, READING), *map(stranger.post, CHANGING)]
        assert {answer.status for answer in answers} == {403}
        assert not any(panel.base[1:] in f"{each.headers}{each.text}" for each in answers)
    assert "address that `harness serve` printed" in answers[0].text
    assert "Overview" in panel.page("") and "did not run" not in panel.settled("/skills/dreams")


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_an_agent_in_a_trial_reads_no_report(panel, project, sandbox):
    fetch = f"import urllib.request as u; print(u.urlopen('{panel.origin}{REPORT}').read())"
    agent = {"kind": "command", "run": [sys.executable, "-c", fetch]}
    project.commit(quiz_files(tasks=1, sandbox=sandbox) | {"harness.yaml": {"agent": agent}})
    trials = project.trials(project.write("prompt.md", "Other.").probe(".", "--full"))
    assert [("403" in trial["error"], trial["output"]) for trial in trials] == [(True, "")] * 2
    assert panel.get(REPORT).text == "A report"


def test_another_host_or_origin_reads_nothing(panel):
    strangers = [{"Host": host} for host in OTHER_HOSTS]
    strangers += [
        {"Origin": origin} for origin in ("http://other.test", "null", "http://127.0.0.1")
    ]
    for path in READING:
        assert {panel.get(path, **headers).status for headers in strangers} == {403}, path
    assert panel.ask("OPTIONS", "/", Origin="http://other.test").status == 403
    assert panel.get(REPORT, Host="localhost:9000").text == "A report"


def test_a_change_needs_the_host_and_the_origin(panel):
    for path in CHANGING:
        refused = [
            panel.post(path, Host="other.test", Origin="http://other.test"),
            *(panel.post(path, Origin=origin) for origin in ("http://127.0.0.1", "null", None)),
        ]
        assert [each.status for each in refused] == [403] * len(refused)
        assert panel.get(path).status == 405
    assert panel.post(REVERT, {"edit": "x" * 20_000}).status == 413
    for kind in ("multipart/form-data", "application/x-www-form-urlencoded; charset=x"):
        assert panel.post(REVERT, {"edit": "x"}, Content_Type=kind).status == 400
    page = panel.page("/skills/dreams")
    assert "Dreaming." not in page and "did not run" not in page


def test_every_answer_has_a_policy_and_a_report_has_its_own_origin(panel):
    for answer in (*map(panel.get, ("/", "/nowhere", REPORT)), panel.get("/", Host="other.test")):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert ("script-src" in policy) == policy.startswith("sandbox allow-scripts;")
        assert "Access-Control-Allow-Origin" not in answer.headers


def test_no_path_or_link_leads_out_of_reports(project, panel):
    root, run = project.root, run_id(0)
    (root / f"reports/{run}/report.md").symlink_to(root / "report.html")
    (root / f"reports/{run_id(1)}").symlink_to(root)
    project.write({f"reports/{run}/notes.txt": "Private", "candidates/a.patch": ""})
    (root / "candidates/b.patch").symlink_to(root / "report.html")
    paths = [
        *(f"/reports/{up}/report.html" for up in ("..", "%2e%2e", f"{run}%2f..%2f..", "%00")),
        *(f"/reports/{run}/{name}" for name in ("report.md", "notes.txt", "..%2f..%2freport.html")),
        f"/reports/{run_id(1)}/report.html",
        *(f"/candidates/patch?name={name}" for name in ("b.patch", "../report.html")),
    ]
    for path in paths:
        answer = panel.get(path)
        assert answer.status == 404 and "Private" not in answer.text, path


def test_it_listens_on_loopback_only_and_a_taken_port_is_explained(project, panel):
    port = urlsplit(panel.url).port
    sockets = psutil.Process().net_connections()
    assert [each.laddr.ip for each in sockets if each.laddr.port == port] == ["127.0.0.1"]
    with pytest.raises(UserError, match="Choose another with --port"):
        asyncio.run(serving(project.root, port).__aenter__())


def test_stopping_the_panel_ends_its_dream(project, model, home):
    model.script = dreaming()
    give_user_the_skill(home)
    misuse(project.write("probe.yaml", {"skills": {"enabled": True, "model": MODEL}}))
    model.script = lambda _: Delay(60, "Too late")
    with served(project) as panel:
        panel.post("/skills/dreams/run")
        wait_until(lambda: any(map(is_dreaming, model.requests)))
    (entry,) = project.run("skills", "journal", "--json").json["dreams"]
    assert (entry["dream"]["status"], entry["dream"]["error"]) == ("failed", "It was interrupted.")
