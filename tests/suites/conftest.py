import pytest

from harness.suites.load import load_suites


@pytest.fixture
def load(project):
    """Writes the files, and returns the tasks of all in suites/."""

    def load(files, names=None):
        return load_suites(project.write(files).root, names).tasks

    return load


@pytest.fixture
def refusal(project):
    """Writes the files, and returns the message with which `suite check` refuses them."""

    def refusal(files):
        ran = project.write(files).run("suite", "check")
        assert ran.code == 2, ran.stdout
        return ran.stderr

    return refusal
