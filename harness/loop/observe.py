"""Reading logs into observations."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from multiprocessing.connection import Connection
from pathlib import Path

from harness.errors import UserError
from harness.loop.bookmarks import Bookmark
from harness.loop.facts import Facts
from harness.loop.heads import Heads
from harness.loop.ledger import Added, Ledger, identify
from harness.loop.observation import Observation
from harness.loop.observations import Identity, Observations
from harness.masking import LogMasker
from harness.probing.project import Project
from harness.store.database import Store
from harness.transcripts.discovery import logs_under, project_logs
from harness.transcripts.logs import read_turns
from harness.transcripts.reader import total_of
from harness.transcripts.turn import Turn

TURNS_PER_COMMIT = 500
BACKLOG_BYTES = 16 * 2**20
"""Less is read in about the time that another process takes to start."""

Share = tuple[Project, list[Path], set[Path]]


def observe(project: Project, logs: Sequence[Path] | None = None, *, workers: int = 0) -> Added:
    """Store the new turns of some files or folders, or else of the project's own logs.

    A named file that is no log is an error. One that was only found is skipped. Up to `workers`
    more processes share a large backlog.
    """
    for path in logs or ():
        if not (path.is_file() or path.is_dir()):
            raise UserError(f"{path}: there is no such file or folder. Name a log, or a folder.")
    if logs is None:
        files = project_logs(project.root)
    else:
        files = [file for path in logs for file in (logs_under(path) if path.is_dir() else [path])]
    named, shares = set(logs or ()), min(workers + 1, len(files))
    if shares < 2 or not _is_backlog(project, files):
        return _read(project, files, named)
    work = [(replace(project), files[n::shares], named) for n in range(shares)]
    answers = [_start_worker(share) for share in work[1:]]
    added = _read(*work[0])
    for share, answer in zip(work[1:], answers, strict=True):
        with answer:
            try:
                added.include(answer.recv())
            except EOFError:  # The worker failed or was killed. Go on from its bookmarks.
                added.include(_read(*share))
    return added


def _start_worker(share: Share) -> Connection:
    """A pool would wait for ever for a worker that was killed."""
    context = multiprocessing.get_context("spawn")
    answer, pipe = context.Pipe(duplex=False)
    with pipe:
        context.Process(target=_work, args=(share, pipe), daemon=True).start()
    return answer


def _work(share: Share, pipe: Connection) -> None:
    with suppress(Exception, KeyboardInterrupt):  # The caller meets the same, and reports it.
        pipe.send(_read(*share))


def _is_backlog(project: Project, files: list[Path]) -> bool:
    with project.store() as store, suppress(FileNotFoundError):
        unread = accumulate(Bookmark(store, file).unread for file in files)
        return any(total > BACKLOG_BYTES for total in unread)
    return False


def _read(project: Project, files: list[Path], named: set[Path]) -> Added:
    with project.store() as store:
        observer = Observer(project, store)
        for file in files:
            try:
                observer.read(file)
            except (UserError, FileNotFoundError) as error:
                if file in named:
                    observer.commit()
                    raise
                observer.added.skipped.append(str(error))
        observer.commit()
    return observer.added


class Observer:
    """Reads with no lock held, then stores many turns at once, together with the bookmarks."""

    def __init__(self, project: Project, store: Store) -> None:
        keys = (endpoint.key_env for endpoint in project.settings.endpoints.values())
        self._facts = Facts(LogMasker(os.environ.get(name, "") for name in keys if name))
        self._heads, self._store = Heads(project), store
        self.added = Added()
        self._ledger = Ledger(Observations(store), self.added)
        self._turns: list[tuple[Observation, Identity]] = []
        self._bookmarks: dict[str, Bookmark] = {}

    def read(self, log: Path) -> None:
        bookmark = Bookmark(self._store, log)
        if not bookmark.is_at_end:
            written, start = datetime.fromtimestamp(bookmark.mtime, UTC), bookmark.position
            for turn, answer in _with_answers(read_turns(log, start, unfinished=True)):
                seen = self._facts.of(turn, answer, written)
                seen.commit = self._heads.at(seen.started, turn.cwd)
                self._turns.append((seen, identify(turn, seen, bookmark.name)))
                # Before this turn, since a correction or a rating may yet follow it.
                bookmark.position, start = start, turn.position
                if len(self._turns) >= TURNS_PER_COMMIT:
                    self._bookmarks[bookmark.name] = bookmark
                    self.commit()
            bookmark.is_at_end = True
            self._bookmarks[bookmark.name] = bookmark
        self.added.logs += 1

    def commit(self) -> None:
        turns, bookmarks = self._turns, self._bookmarks
        self._turns, self._bookmarks = [], {}
        if turns or bookmarks:
            with self._store.transaction():
                for observation, identity in turns:
                    self._ledger.enter(observation, identity)
                for bookmark in bookmarks.values():
                    bookmark.save()


def _with_answers(turns: Iterable[Turn]) -> Iterator[tuple[Turn, str]]:
    """Each finished turn with its addenda, and the prompt that followed it in its session."""
    held: Turn | None = None
    for turn in turns:
        follows = held is not None and held.session == turn.session
        if not turn.addendum:
            if held:
                yield held, turn.prompt if follows else ""
            held = turn if turn.finished else None
        elif held and follows and turn.finished:
            held.steps += turn.steps
            held.tokens = total_of([held.tokens, turn.tokens])
            held.model_calls += turn.model_calls
            held.position = turn.position
    if held:
        yield held, ""
