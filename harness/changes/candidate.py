"""A candidate: a branch, a patch or the uncommitted edits, applied on top of the baseline."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.changes.repository import GitFailed, Repository
from harness.config.files import read_bytes, suggest
from harness.errors import UserError

CANDIDATES = "candidates"
UNCOMMITTED = "."
AUTHOR = "Made-by"
MOST_SUGGESTED_REFS = 30
PATCH_SUFFIXES = (".patch", ".diff")
END_OF_HEADER = re.compile(r"^(---$|--- |diff --git )", re.MULTILINE)
START_OF_DIFF = re.compile(rb"^(\+\+\+ |(\xef\xbb\xbf)?diff --git )", re.MULTILINE)


@dataclass(frozen=True)
class Candidate:
    name: str
    tree: str
    """The baseline with the change applied."""
    title: str = ""
    description: str = ""
    patch_file: Path | None = None
    author: str = ""
    """What made it, when a machine did. The guard then holds for it."""

    def field(self, name: str) -> str:
        """The value of the last `Name: value` line in its description, if any."""
        return header_field(self.description, name)


def waiting_patches(root: Path) -> list[Path]:
    return sorted(path for path in (root / CANDIDATES).glob("*") if path.suffix in PATCH_SUFFIXES)


def find_candidate(repo: Repository, root: Path, baseline: str, written: str) -> Candidate:
    if written == UNCOMMITTED:
        tree = _carry_over(repo, baseline, repo.commit("HEAD"), repo.working_tree(), written)
        return Candidate(UNCOMMITTED, tree, "The uncommitted edits")
    patch, commit = _find_patch(root, written), repo.find_commit(written)
    if patch and commit:
        raise UserError(
            f"`{written}` names both a patch and a ref. "
            f"Write {CANDIDATES}/{patch.name} for the one, or heads/{written} for a branch."
        )
    if patch:
        return from_patch(repo, baseline, patch)
    if commit:
        return from_commit(repo, baseline, commit, written)
    latest = ["--sort=-creatordate", f"--count={MOST_SUGGESTED_REFS}"]
    branches = repo.line("for-each-ref", *latest, "--format=%(refname:short)").split()
    known = [path.stem for path in waiting_patches(root)] + branches
    fix = f"{suggest(written, known)} Write `.` for the uncommitted edits."
    raise UserError(f"`{written}` is no branch, commit or patch in {CANDIDATES}/. {fix}")


def from_patch(repo: Repository, baseline: str, path: Path) -> Candidate:
    patch = read_bytes(path, path.name)
    if not START_OF_DIFF.search(patch):
        raise UserError(
            f"{path.name} holds no diff as git writes it: it may be empty, coloured or in UTF-16. "
            f"Delete it, or make it again: git diff --no-color --output={CANDIDATES}/{path.name}"
        )
    if patch.count(b"\n") == patch.count(b"\r\n"):
        # Git ends its own lines with LF alone, so an editor converted the whole file.
        patch = patch.replace(b"\r\n", b"\n")
    patch = patch.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n") + b"\n"
    try:
        tree = _apply_saved(repo, baseline, patch)
    except GitFailed as error:
        again = f"make it again with `git diff --output={CANDIDATES}/{path.name}`"
        advice = f"Commit the files that it edits, or {again}. Git says:\n{error}"
        if conflicts := re.findall(r"^U (.+)", str(error), re.MULTILINE):
            advice = f"Its lines in {', '.join(conflicts)} have changed. Delete it, or {again}."
        raise UserError(f"{path.name} does not apply to the baseline. {advice}") from None
    title, description = _title_and_reason(patch)
    return Candidate(path.stem, tree, title, description, path, header_field(description, AUTHOR))


def _apply_saved(repo: Repository, baseline: str, patch: bytes) -> str:
    """Its paths start at the git root, or else, as `git diff --relative` has it, at the project."""
    try:
        return repo.apply(baseline, patch)
    except GitFailed:
        with suppress(GitFailed):
            return repo.apply(baseline, patch, repo.prefix)
        raise


def header_field(description: str, name: str) -> str:
    values = re.findall(rf"^{re.escape(name)}: (.*)", description, re.MULTILINE)
    return str(values[-1]).strip() if values else ""


def _find_patch(root: Path, written: str) -> Path | None:
    places = [root / CANDIDATES / f"{written}{suffix}" for suffix in PATCH_SUFFIXES]
    if written.endswith(PATCH_SUFFIXES):
        places = [Path(written), root / written, root / CANDIDATES / written]
    return next((place.resolve() for place in places if place.is_file()), None)


def from_commit(
    repo: Repository, baseline: str, commit: str, name: str, fork: str | None = None
) -> Candidate:
    """The commit's changes since `fork`, which by default is the merge base."""
    fork = fork or repo.merge_base(baseline, commit)
    if fork is None:
        raise UserError(
            f"`{name}` shares no history with the baseline. "
            "In a shallow clone, run `git fetch --unshallow`."
        )
    message = repo.line("log", "-1", "--no-show-signature", "--format=%s%n%b", commit)
    title, _, description = message.partition("\n")
    return Candidate(name, _carry_over(repo, baseline, fork, commit, name), title, description)


def _carry_over(repo: Repository, baseline: str, old: str, new: str, name: str) -> str:
    """The baseline with the changes from `old` to `new`."""
    if old == baseline:
        return new
    patch = repo.patch(old, new)
    try:
        return repo.apply(baseline, patch) if patch else baseline
    except GitFailed as error:
        raise UserError(
            f"`{name}` conflicts with the baseline. Rebase it, or merge the baseline into it. "
            f"Git says:\n{error}"
        ) from None


def _title_and_reason(patch: bytes) -> tuple[str, str]:
    header = END_OF_HEADER.split(patch.decode(errors="replace"), maxsplit=1)[0].strip()
    if re.search(r"^Subject: ", header.partition("\n\n")[0], re.MULTILINE):
        from email.header import decode_header, make_header
        from email.parser import HeaderParser

        subject = re.sub(r"\n\s+", " ", str(HeaderParser().parsestr(header)["Subject"]))
        title = str(make_header(decode_header(subject))) if "=?" in subject else subject
        return re.sub(r"^\[PATCH[^]]*]\s*", "", title), header.partition("\n\n")[2].strip()
    title, _, reason = re.sub(r"^# ?", "", header, flags=re.MULTILINE).partition("\n")
    return title, reason.strip()
