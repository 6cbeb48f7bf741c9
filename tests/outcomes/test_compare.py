"""`harness compare`.

The files in data/ were written by promptfoo 0.126 and Inspect 0.3.299, against a scripted model:
12 sums, 3 times each. The baseline passed 16 of 36, and the candidate 30.
"""

from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"


def table(passes, tasks=30):
    return "task,score\n" + "".join(f"{n:03},{int(n < passes)}\n" for n in range(tasks))


def compare(project, old, new, *flags, names=("a.csv", "b.csv")):
    project.write(dict(zip(names, (old, new), strict=True)))
    return project.run("compare", *names, "--json", *flags)


@pytest.mark.parametrize(
    "files",
    [
        ["promptfoo-baseline.json.gz", "promptfoo-candidate.jsonl.gz"],
        ["promptfoo-both.json.gz"],
        ["inspect-baseline.json.gz", "inspect-candidate.eval"],
    ],
)
def test_files_that_other_tools_wrote(project, files):
    ran = project.run("compare", *(DATA / name for name in files), "--json")
    result = ran.candidate
    assert (ran.code, result["verdict"], result["tasks"]) == (0, "improved", 12)
    assert result["baseline_mean"] == pytest.approx(16 / 36)
    assert result["candidate_mean"] == pytest.approx(30 / 36)
    assert (len(result["fixed"]), len(result["broken"])) == (7, 1)
    assert "It is " in project.report(ran)


def test_the_second_file_is_the_candidate(project):
    ran = compare(project, table(25), table(10), names=("z.csv", "a.csv"))
    assert (ran.code, ran.candidate["verdict"], ran.candidate["delta"]) == (1, "regressed", -0.5)


def test_a_table_as_a_spreadsheet_saves_it_against_jsonl(project):
    rows = "".join(f"{n:03};{'1,0' if n < 10 else 'FALSE'}\r\n" for n in reversed(range(30)))
    new = [{"task": f"{n:03}", "score": n < 25} for n in range(30)]
    old = f"\ufeffMy results\r\n\r\nTask;Score\r\n{rows};\r\n".encode()
    assert compare(project, old, new, names=("a.csv", "b.jsonl")).candidate["delta"] == 0.5


def test_names_and_amounts_are_read_as_people_save_them(project):
    old = 'task,score,tokens,cost,seconds\ncaf\u00e9 1,0,"1,500",$0.015,"1,200.5"\n'
    new = "task;score;tokens;cost;seconds\ncafe\u0301\xa01;1;1\xa0500;0,015;1200,5\n"
    trials = project.trials(compare(project, old, new))
    read = [(t["task"], t["tokens"]["input"], t["cost"], t["seconds"]) for t in trials]
    assert read == [("caf\u00e9 1", 1500, 0.015, 1200.5)] * 2


def test_a_damaged_inspect_log_is_refused(project):
    log = bytearray((DATA / "inspect-candidate.eval").read_bytes())
    start = log.index(b".json", log.index(b"samples/")) + 5
    log[start : start + 40] = bytes(40)
    ran = compare(project, table(5), bytes(log), names=("a.csv", "b.eval"))
    assert (ran.code, "not a whole Inspect log" in ran.stderr) == (2, True), ran.stderr


def test_repeats_are_averaged_by_task_even_where_their_number_differs(project):
    def rows(score):
        trials = [(task, trial) for task in range(10) for trial in range(1 + task % 3)]
        return "task,trial,score\n" + "".join(f"{t},{r},{score(r)}\n" for t, r in trials)

    result = compare(project, rows(lambda trial: 0), rows(lambda trial: int(trial == 0))).candidate
    assert (result["tasks"], result["delta"]) == (10, pytest.approx((4 + 3 / 2 + 3 / 3) / 10))


def test_a_candidate_gains_nothing_by_leaving_tasks_out(project):
    ran = compare(project, table(5), table(15, tasks=15))
    assert (ran.code, ran.candidate["verdict"]) == (3, "inconclusive")
    assert "The candidate's file has no result for " in ran.stderr


def test_the_gate_comes_from_the_options(project):
    assert compare(project, table(9), table(9), "--require", "no-harm").code == 0
    assert "no-harm" in compare(project, table(9), table(9), "--require", "noharm").stderr


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("task,score\n000,7\n", "b.csv, line 2"),
        ("task,points\n000,1\n", "points"),
        ("task,score\n", "no results"),
        ("task,score\nother,1\n", "share no task"),
        ("task,trial,score\n000,1,1\n000,1,0\n", "also at"),
        ("Arm,task,score\nold,000,0\nnew,000,1\n", "line 3: the `arm` changes"),
        ("task,score\n000,1\n001,0\nAverage,50%\n", "line 4: `Average` holds the mean"),
        ("task;score;tokens\n000;1;1.500\n", "no mark between its thousands"),
        ("task;score;seconds\n000;1;1,500\n", "no mark between its thousands"),
    ],
)
def test_bad_results_are_refused_with_the_cause(project, new, words):
    ran = compare(project, table(5), new)
    assert (ran.code, words in ran.stderr) == (2, True), ran.stderr


def test_promptfoos_csv_is_refused_with_the_fix(project):
    csv = DATA / "promptfoo-baseline.csv.gz"
    assert "-o results.json" in project.run("compare", csv, csv).stderr
