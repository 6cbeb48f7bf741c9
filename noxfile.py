"""Each session sets up all that it needs. Arguments after `--` are passed on."""

import hashlib
from pathlib import Path

import nox

nox.needs_version = ">=2026.12.24"
nox.options.sessions = ["lint", "tests"]
nox.options.error_on_missing_interpreters = True
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "uv|virtualenv"

PYTHON = Path(".python-version").read_text().strip()
PYPROJECT = nox.project.load_toml("pyproject.toml")
BENCHMARKS = sorted(
    path.stem for path in Path("benchmarks").glob("*.py") if "def main(" in path.read_text()
)


def install(session: nox.Session, *groups: str) -> None:
    """Install the project and the dependency groups, unless that is done already."""
    wanted = hashlib.sha256(Path("pyproject.toml").read_bytes()).hexdigest()
    stamp = Path(session.virtualenv.location) / "installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install("-e", ".[local]", *nox.project.dependency_groups(PYPROJECT, *groups))
        stamp.write_text(wanted)


@nox.session(python=PYTHON)
def probe(session: nox.Session) -> None:
    """Probe the example's candidates with the embedded model. Needs no key."""
    install(session)
    session.run("harness", "probe", *session.posargs)


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    """The quick tests."""
    install(session, "test")
    session.run("pytest", "--numprocesses=auto", *session.posargs)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    """Style, types and the layers of imports."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(python=PYTHON)
def e2e(session: nox.Session) -> None:
    """The slow stories, with real hosts, the embedded model and a browser."""
    install(session, "e2e")
    session.run("pytest", "-m", "e2e", *session.posargs)


@nox.session(python=PYTHON)
def bench(session: nox.Session) -> None:
    """One benchmark, by default the one beside the peers: `nox -s bench -- NAME [ARGS]`."""
    name, *args = session.posargs or ["peers"]
    if name.startswith("-"):
        name, args = "peers", session.posargs
    if name not in BENCHMARKS:
        session.error(f"There is no benchmark `{name}`. Choose from: {', '.join(BENCHMARKS)}")
    install(session, "e2e")
    session.run("python", "-m", f"benchmarks.{name}", *args)
