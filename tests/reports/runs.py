"""Made-up runs, for tests of what is written about them."""

import json
from datetime import UTC, datetime
from statistics import mean

from harness.reports.result import (
    ArmSummary,
    CandidateResult,
    ProbeResult,
    RowChange,
    TaskChange,
)
from harness.stats.decision import Look
from harness.store.trial import CheckResult, Trial
from harness.transcripts.transcript import Step, Tokens, Transcript


def trial(arm, task, score, output=None, steps=(), **fields):
    output = (
        ("Lisbon" if score else "The traveller wants to go to Porto.") if output is None else output
    )
    question = fields.pop("input", "Which city? I left Porto and land in Lisbon at noon.")
    steps = [Step(kind="user", text=question), *steps, Step(kind="assistant", text=output)]
    defaults = {
        "repeat": 0,
        "checks": [
            CheckResult(key="k", name="equals: Lisbon", passed=score == 1, score=score or 0)
        ],
        "transcript": Transcript(steps=steps),
        "tokens": Tokens(input=100, output=len(output)),
        "cost": 0.0002,
        "seconds": 0.4,
    }
    return Trial(
        arm=arm, task=task, score=score, input=question, output=output, **defaults | fields
    )


def bash(command, result="", **fields):
    return Step(kind="tool", tool="bash", arguments={"command": command}, text=result, **fields)


def candidate(name="terse", **fields):
    defaults = {
        "verdict": "improved",
        "passed": True,
        "reason": "The gain is larger than chance would explain.",
        "tasks": 40,
        "pairs": 40,
        "baseline_mean": 0.6,
        "candidate_mean": 0.85,
        "delta": 0.25,
        "interval": (0.08, 0.42),
        "p_value": 0.004,
        "detectable": 0.17,
        "title": "Ask for the city alone",
        "changes": [
            RowChange(kind="changed", row="prompt role", diff="-Be kind.\n+Name the city.")
        ],
        "baseline": ArmSummary(trials=40, score=0.6, tokens=135, cost=0.0002, seconds=0.4),
        "candidate": ArmSummary(trials=40, score=0.85, tokens=108, cost=0.00016, seconds=0.3),
        "looks": [
            Look(pairs=pairs, delta=0.25, interval=(0.25 - 6.8 / pairs, min(1, 0.25 + 6.8 / pairs)))
            for pairs in range(8, 41, 4)
        ],
    }
    return CandidateResult(name=name, **defaults | fields)


def result(*candidates, **fields):
    defaults = {
        "run": "run-1",
        "report": "reports/run-1/report.md",
        "started": datetime(2027, 1, 2, tzinfo=UTC),
        "command": "harness probe terse",
        "baseline": "5d41402abc4b2a76b9719d911017c592aaaabbbb",
        "agent": "chat openai/gpt-5-mini",
        "suites": ["suites/city.yaml"],
        "tasks": 80,
        "trials": {"planned": 160, "run": 60, "reused": 20},
        "model_calls": {"paid": 55, "replayed": 5},
        "spent": {"usd": 0.012, "tokens": 7300, "seconds": 14.2},
    }
    return ProbeResult(candidates=list(candidates), **defaults | fields)


def changes(trials, name="terse"):
    """The `fixed` and `broken` of a candidate with these trials."""
    scores = {}
    for each in trials:
        if each.score is not None:
            scores.setdefault(each.task, {}).setdefault(each.arm, []).append(each.score)
    tasks = [
        TaskChange(task=task, baseline=mean(arms["baseline"]), candidate=mean(arms[name]))
        for task, arms in scores.items()
        if name in arms and "baseline" in arms
    ]
    return {
        "fixed": [task for task in tasks if task.candidate > task.baseline],
        "broken": [task for task in tasks if task.candidate < task.baseline],
    }


def city_trials(name="terse", tasks=40):
    """Of every 40 tasks, 12 are fixed and 2 are broken."""
    for number in range(tasks):
        yield trial("baseline", f"city-{number}", int(number % 40 < 24))
        yield trial(name, f"city-{number}", int(2 <= number % 40 < 36))


def city_run(**fields):
    trials = list(city_trials())
    return result(candidate(**changes(trials) | {"stopped_early": True} | fields)), trials


def large_run(tasks, tool_calls=0):
    """One task in four is fixed. The runs part at their last tool call, of 1 KB like the rest."""
    steps = [
        bash(f"cat notes-{number}.txt", "A line of notes.\n" * 60) for number in range(tool_calls)
    ]
    other_steps = [*steps[:-1], bash("ls")] if steps else []

    def stream():
        for number in range(tasks):
            yield trial("baseline", f"task-{number}", int(number % 4 != 3), steps=steps)
            yield trial("terse", f"task-{number}", 1, steps=other_steps)

    fixed = [TaskChange(task=f"task-{n}", baseline=0, candidate=1) for n in range(3, tasks, 4)]
    return result(candidate(fixed=fixed, tasks=tasks, pairs=tasks), tasks=tasks), stream()


def run_full_of(text):
    """A run in which every text that a user or a model controls is this one."""
    name, check = f"c{text}", CheckResult(key="k", name=text, passed=False, score=0, detail=text)
    step = Step(kind="tool", tool=text, arguments={text: text}, text=text, failure=text)
    trials = [
        trial(
            "baseline", text, 0, text, [step], input=text, error=text, checks=[check], tags=[text]
        ),
        trial(name, text, 1, f"{text}.", input=text),
    ]
    tags = [{"tag": tag, "tasks": 1, "baseline": 0, "candidate": 1} for tag in (text, "other")]
    prose = dict.fromkeys(["reason", "title", "description"], f"{text} x")
    lists = {"warnings": [f"{text} x"], "left_out": [text], "tags": tags}
    rows = [RowChange(kind="added", row=text, diff=f"{text}\n+x")]
    probed = candidate(name, changes=rows, **changes(trials, name), **prose, **lists)
    facts = dict.fromkeys(["run", "report", "command", "baseline", "agent"], text)
    return result(probed, suites=[text], warnings=[f"{text} x"], **facts), trials


HOSTILE = (
    "</script></pre></details><script>window.pwned=1</script><img src=x onerror=window.pwned=1>\n"
    "```\n# heading\n~~~\n| a | b |\n[link](https://example.com) ![i](x.png) www.example.com\n"
    "::error::boom\n  ::add-mask::x ##[error]boom \x1b[31mred\x1b]0;title\x07 \u202egnp.exe\r"
    "@octocat #12 GH-12 :tada: $\\frac{$ =cmd|'/c calc'!A1 <!-- harness-report --> ]]> \x00"
)


def data_of(folder):
    """The data that report.html carries."""
    _, rest = (folder / "report.html").read_text().split('id="data">')
    return json.loads(rest.partition("</script>")[0])
