"""A probe as a test. pytest loads this for every run, so it imports nothing until it is used."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from harness.reports.result import ProbeResult


@pytest.fixture
def harness_probe(
    request: pytest.FixtureRequest, record_property: Callable[[str, object], None]
) -> Callable[..., ProbeResult]:
    """Takes the arguments of `harness.probe`, and fails the test unless a candidate passes.

    A probe in which nothing changed skips the test.
    """
    from harness.cli.verdicts import describe
    from harness.errors import UserError
    from harness.probing.api import probe
    from harness.probing.project import find_root

    def run(*candidates: str, **options: Any) -> ProbeResult:
        __tracebackhide__ = True
        try:
            root = find_root(request.path.parent / options.pop("root", "."))
            result = probe(*candidates, root=root, **options)
        except UserError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        record_property("harness_report", result.report)
        if all(each.verdict == "unchanged" for each in result.candidates):
            pytest.skip(result.candidates[0].reason)
        if not result.passed:
            pytest.fail(describe(result, root), pytrace=False)
        return result

    return run
