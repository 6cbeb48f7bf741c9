"""harness diff"""

import textwrap

from harness.cli.arguments import Baseline, Candidates
from harness.cli.output import Json, emit


def diff(candidates: Candidates = None, baseline: Baseline = "HEAD", as_json: Json = False) -> None:
    """Show a change as rows added, removed and changed."""
    from harness.probing.lineup import find_candidates, line_up
    from harness.probing.project import Project

    project = Project.find()
    commit = project.repo.commit(baseline)
    found = find_candidates(project, commit, candidates or [])
    documents, lines = [], []
    lineup = line_up(project.resolver(), commit, found)
    for entrant in lineup.entrants:
        name, title = entrant.candidate.name, entrant.candidate.title
        changes, left_out = entrant.changes, entrant.left_out
        documents.append({"name": name, "title": title, "changes": changes, "left_out": left_out})
        lines.append(f"{name}: {title}" if title else name)
        for change in changes:
            lines += [f"  {change.kind} {change.row}", textwrap.indent(change.diff, "    ")]
        if not changes:
            lines.append("  No row of the harness changes.")
        lines += [f"  left out: {path} belongs to the measurement" for path in left_out]
        lines.append("")
    emit({"candidates": documents}, "\n".join(lines).rstrip(), as_json=as_json)
