"""Writes JUnit XML, for the test tabs of CI services."""

from collections.abc import Iterable
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from grader.grading.report.words import measured, printable
from grader.result import CheckResult, Result

Problem = Literal["failure", "error", "skipped"]


class Test(NamedTuple):
    """One test case of a JUnit report. It has passed if `problem` is None."""

    group: str
    name: str
    problem: Problem | None
    message: str


def xml(suite: str, tests: Iterable[Test]) -> bytes:
    """Return a JUnit report of these tests, as one test suite."""
    root = ElementTree.Element("testsuite", name=suite)
    for test in tests:
        case = ElementTree.SubElement(root, "testcase", classname=test.group, name=test.name)
        if test.problem:
            text = printable(test.message)
            ElementTree.SubElement(case, test.problem, message=text.split("\n")[0]).text = text
    root.set("tests", str(len(root)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        root.set(attribute, str(len(root.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def of_result(result: Result) -> bytes:
    """Return a JUnit report with a test case for each of a result's checks."""
    tests = [
        Test(f"{result.assignment}.{check.function}", check.id, _problem(check), _message(check))
        for check in result.checks
    ]
    return xml(result.assignment, tests)


def _message(check: CheckResult) -> str:
    return measured(check) if check.can_do_better and not check.private else check.message


def _problem(check: CheckResult) -> Problem | None:
    if check.status == "passed" and not check.can_do_better:
        return None
    if check.status == "grader_error":
        return "error"
    return "skipped" if check.extra else "failure"  # Extras do not fail a run.
