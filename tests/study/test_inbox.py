import json
import os

import pytest

from tests.support.study import configure, imported, source, states, studied, task


def poll(project):
    return project.run("study", "run", "--json").json["imports"]


def later(id):
    return task(id, due=9e15)


def test_the_same_job_again_does_nothing(desk):
    assert imported(desk, task("a"))["results"] == [{"created": True, "id": "a"}]
    assert imported(desk, task("a", due=0.0))["results"] == [{"created": False, "id": "a"}]
    assert states(desk) == {"a": "pending"}


def test_a_reused_id_with_other_content_stores_nothing(desk):
    imported(desk, task("a"))
    assert "new id" in imported(desk, task("a", instruction="Other."))["error"]
    clash = task("b", sources=[source("fresh"), source("a-source", "Other text.")])
    assert "source id `a-source`" in imported(desk, clash)["error"]
    assert states(desk) == {"a": "pending"}
    assert desk.run("study", "source", "fresh").code == 2
    shared = task("b", sources=[source("fresh", "Now free."), source("a-source")])
    assert imported(desk, shared)["results"][0]["created"]


@pytest.mark.parametrize(
    ("document", "named"),
    [
        (task("a") | {"version": 2}, "version"),
        (task("a") | {"version": True}, "version"),
        (task("a") | {"type": "explore"}, "type"),
        (task(" "), "job.id"),
        (task("x" * 201), "job.id"),
        (task("a", kind="write"), "job.kind"),
        (task("a", due="0"), "job.due"),
        (task("a", due=True), "job.due"),
        (task("a", due=float("inf")), "job.due"),
        (task("a", due=10**400), "job.due"),
        (task("a", instruction="x" * 4001), "job.instruction"),
        (task("a", sources=[]), "job.sources"),
        (task("a", sources=[source(str(n)) for n in range(25)]), "job.sources"),
        (task("a", sources=[source("s"), source("s")]), "job.sources"),
        (task("a", sources=[source("s"), {"id": "t", "text": "x"}]), "job.sources[1].asOf"),
        (task("a", "x" * 120_001), "job.sources[0].text"),
        (task("a", sources=[source("s", artifactId="none")]), "artifactId"),
        ([task("a")], "mapping"),
        (b'{"version": 1,\n"type"', "line 2"),
        (b"[" * 100_000, "recursion limit"),
        (b'{"version": "\xff"}', "UTF-8"),
        (b" " * 512_001, "512,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_field_and_blocks_no_other(desk, document, named):
    desk.write({"bad.json": document, "good.json": task("good")})
    ran = desk.run("study", "import", "bad.json", "good.json")
    assert ran.code == 2
    assert named in ran.stdout
    assert states(desk) == {"good": "pending"}


def test_optional_fields_of_a_source(desk):
    written = source("s", "中" * 120_000, partial="true", url="https://e.org/" + "x" * 2000, more=1)
    document = json.dumps(task("a", sources=[written], due=1e300), ensure_ascii=False)
    imported(desk, b"\xef\xbb\xbf" + document.encode())
    stored = desk.run("study", "source", "s", "--json").json
    assert (stored["partial"], len(stored["url"]), len(stored["text"])) == (False, 1000, 120_000)
    assert states(desk) == {"a": "pending"}


def test_an_artifact_must_be_the_stored_result(desk, model):
    studied(desk, model, "first")
    stored = desk.run("study", "show", "first", "--json").json["stored"]
    forged = task("b", sources=[source("s", stored + " ", artifactId="first")])
    assert "not the stored result" in imported(desk, forged)["error"]
    assert "results" in imported(desk, task("b", sources=[source("s", stored, artifactId="first")]))


def test_a_secret_in_a_source_is_masked(desk):
    imported(desk, task("a", f"The key is {os.environ['OPENAI_API_KEY']}."))
    assert "The key is [masked]." in desk.run("study", "show", "a").stdout


def test_a_poll_reads_a_file_again_only_once_it_changes(desk):
    inbox = desk.root / "inbox"
    desk.write({"inbox/b.json": later("b"), "inbox/a.json": "{", "inbox/my notes.json": later("n")})
    desk.write("outside.json", later("linked"))
    (inbox / "link.json").symlink_to(desk.root / "outside.json")
    os.mkfifo(inbox / "pipe.json")
    first = poll(desk)
    assert [(each["file"], "error" in each) for each in first["files"]] == [
        ("a.json", True),
        ("b.json", False),
        ("link.json", True),
        ("pipe.json", True),
    ]
    assert first["skipped"] == ["my notes.json"]
    assert poll(desk)["files"] == []
    assert "a.json: refused" in desk.run("study", "status").stdout

    desk.write("inbox/a.json", later("a"))
    assert poll(desk)["files"] == [{"file": "a.json", "results": [{"created": True, "id": "a"}]}]
    assert states(desk) == {"a": "pending", "b": "pending"}
    assert len(list(inbox.iterdir())) == 5


def test_a_poll_takes_a_hundred_files_and_refuses_over_a_thousand(desk):
    desk.write({f"inbox/{n:04}.json": later(str(n)) for n in range(103)})
    first = poll(desk)
    assert (len(first["files"]), first["waiting"]) == (100, 3)
    assert len(poll(desk)["files"]) == 3
    assert len(states(desk)) == 30
    assert next(iter(states(desk))) == "102"
    desk.write({f"inbox/{n:04}.json": "" for n in range(103, 1001)})
    assert "Archive some" in poll(desk)["error"]


@pytest.mark.parametrize("folder", ["missing", "link", "probe.yaml", "~no-such-user/inbox"])
def test_a_bad_inbox_does_not_block_queued_jobs(desk, folder):
    (desk.root / "link").symlink_to(desk.root / "inbox")
    imported(configure(desk, inbox_dir=folder), task("a"))
    assert "inbox_dir" in poll(desk)["error"]
    assert states(desk) == {"a": "done"}


def test_add_makes_one_job_however_often_the_file_is_touched(desk):
    desk.write({"notes.md": "# Notes", "empty.txt": " "})
    first = desk.run("study", "add", "notes.md", "--json").json
    os.utime(desk.root / "notes.md", (0, 0))
    assert desk.run("study", "add", "notes.md", "--json").json == first | {"created": False}
    for bad, cause in [
        (["empty.txt"], "empty.txt is empty"),
        (["gone.md"], "no such file"),
        ([], "needs a source"),
        (["notes.md", "--kind", "write"], "`kind`"),
        (["--result", first["id"]], "no job that is done"),
    ]:
        ran = desk.run("study", "add", *bad)
        assert (ran.code, cause in ran.stderr) == (2, True), ran.stderr
    assert len(states(desk)) == 1
