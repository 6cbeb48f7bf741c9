"""harness status"""

from typing import TYPE_CHECKING

from harness.cli.output import Json, columns, emit

if TYPE_CHECKING:
    from harness.loop.status import LoopStatus
    from harness.loop.watches import Watch

DESCRIPTION_CHARS = 100


def status(as_json: Json = False) -> None:
    """List the candidates, the latest verdicts, the harness's history and what is remembered."""
    from harness.loop.status import read_loop_status
    from harness.probing.project import Project

    found = read_loop_status(Project.find(required=False))
    emit(found, _describe(found), as_json=as_json)


def _describe(status: LoopStatus) -> str:
    others = {"of subagents": status.subagent_turns, "of probes": status.probe_turns}
    besides = "".join(f", and {count:,} {whose}" for whose, count in others.items() if count)
    sections: dict[str, list[tuple[str, ...]]] = {
        "Candidates": [
            (each.name, each.lever, each.verdict, each.run or "", each.title or each.reason)
            for each in status.candidates
        ],
        "Latest verdicts": [(v.name, v.verdict, v.run or "", v.title) for v in status.verdicts],
        "History": [
            (a.id[:12], "reverted" if a.reverted_by else a.verdict, a.at[:10], a.title)
            for a in status.history
        ],
        "Watches": [(_stage_of(watch), watch.title) for watch in status.watches],
        "Memory": [
            ("Autonomy", status.autonomy),
            ("Turns observed", f"{status.turns:,}{besides}"),
            ("Digest", ", ".join(status.digest) or "none"),
            ("Planned criteria", str(status.criteria)),
            ("Lessons", str(status.lessons)),
        ],
        f"Distilled skills: {status.skill_count}": [
            (skill.name, skill.description[:DESCRIPTION_CHARS]) for skill in status.skills
        ],
    }
    return "\n\n".join(f"{title}\n{columns(rows) or '  none'}" for title, rows in sections.items())


def _stage_of(watch: Watch) -> str:
    return f"turn {watch.turns}, due at {watch.due}" if watch.state == "open" else watch.state
