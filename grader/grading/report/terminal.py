"""Prints the summary that a student reads first: the marks, and then what to do about them."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from grader.grading.report import words
from grader.result import CheckResult, FunctionResult, Result

_COLOURS = {
    "passed": "green",
    "right_form": "",
    "not_attempted": "dim",
    "blocked": "yellow",
    "can_do_better": "yellow",
    "raised": "magenta",
    "crashed": "magenta",
    "timeout": "blue",
}
_TOTAL = "in all"
_DIGITS = len("99.25/100")
_MOST_COMPLAINTS = 4
_MOST_PRINTED_LINES = 6


class Terminal:
    """Prints a result in the terminal.

    `names` are the labels of all the rows. The longest sets the width of the label column.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._console = Console(highlight=False)
        self._width = max(map(len, [_TOTAL, *names]))

    def marks(self, result: Result) -> None:
        """Print the heading, and a row for each function and each question."""
        self._say(f"{result.assignment}: {result.title} ({result.submission})", "bold")
        if result.release:
            self._say(f"Release {result.release}", "dim")
        self._say()
        for function in result.functions:
            self._function_row(result, function)
        has_losses = result.score is not None and result.score < result.max_score
        if has_losses and len(result.functions) > 1:
            total = f"{words.points(result.score or 0)}/{words.points(result.max_score)}"
            self._row(" ", _TOTAL, total, "", "bold")
        for question in result.questions:
            score = f"?/{words.points(question.max_score)}"
            if question.answered:
                symbol, said, style = "?", "answered", ""
            else:
                symbol, said, style = "○", "not answered", "yellow"
            self._row(symbol, question.name, score, f"{said}; a person will mark it", style)

    def _function_row(self, result: Result, function: FunctionResult) -> None:
        status = words.standing(result, function)
        symbol, said = words.STATUS[status]
        if function.extra:
            said += " (extra)"
        if status == "blocked":
            said += f": {words.BLOCKED}"
        if function.not_yet_graded and not function.max_score:
            said += "; graded once it is handed in"
        elif function.not_yet_graded:
            said += f", {words.not_yet_graded(function.not_yet_graded)}"
        self._row(symbol, function.name, words.out_of(function), said, _COLOURS.get(status, "red"))

    def _row(self, symbol: str, name: str, score: str, said: str, style: str) -> None:
        self._say(f"{symbol} {name:{self._width}} {score:>{_DIGITS}}  {said}".rstrip(), style, 2)

    def advice(self, result: Result, report: Path, *, changes: str, debug: str) -> None:
        """Print what to fix, any notes, the score, and the path of the report.

        `changes` is a sentence on how the marks have changed since the last run. `debug` is the
        command that replays the first failure. Either may be empty.
        """
        complaints = result.complaints()
        faults = [check for check in complaints if not check.is_untouched]
        for index, check in enumerate(faults[:_MOST_COMPLAINTS]):
            self._fault(result, check, is_first=index == 0)
        if complaints and not faults:
            self._complaint("Next", complaints[0])
        if len(faults) > _MOST_COMPLAINTS:
            self._say(f"\nThe report has {len(faults) - _MOST_COMPLAINTS} more.")
        self._measurements(result, faults[:_MOST_COMPLAINTS])
        for question in result.questions:
            if not question.answered:
                self._say()
                self._say(f"Not answered: {question.name}", "bold")
                self._say(question.message, indent=2)
        for note in result.notes:
            self._say()
            self._say(f"Note: {note}", "yellow")
        self._footer(result, report, changes, debug)

    def _measurements(self, result: Result, explained: Sequence[CheckResult]) -> None:
        """Print the figure of each accuracy check, except those whose failure was `explained`."""
        for check in result.measurements():
            if check not in explained:
                self._say()
                self._say(f"Measured: {check.id}", "bold")
                self._say(words.measured(check), indent=2)

    def _footer(self, result: Result, report: Path, changes: str, debug: str) -> None:
        self._say()
        if changes:
            self._say(changes)
        self._say(f"Score: {words.mark(result)}", "bold green" if result.full_marks else "bold")
        self._console.print(Text(words.printable(f"Report: {report}")), soft_wrap=True)
        if debug:
            self._console.print(Text(words.printable(f"Step through it: {debug}")), soft_wrap=True)

    def _complaint(self, label: str, check: CheckResult) -> None:
        where = f" ({check.place})" if check.place else ""
        self._say()
        self._say(f"{label}: {check.function}{where}", "bold")
        self._say(check.message, indent=2)

    def _fault(self, result: Result, check: CheckResult, *, is_first: bool) -> None:
        self._complaint("Fix first" if is_first else "Then", check)
        for index, line in enumerate(words.where_to_look(check)):
            self._say(line, "bold" if index == 0 else "", 2)
        if is_first:
            for line in words.evidence(check.evidence, check.suspects) + _printed(check, result):
                self._say(line, indent=4)
        if consequences := result.consequences(check):
            self._say(_fail_with(check, consequences), "dim", 2)

    def _say(self, text: str = "", style: str = "", indent: int = 0) -> None:
        line = Text(words.printable(text), style)  # so that no student's words are read as markup
        line.highlight_regex(r"`[^`\n]+`", "cyan")
        if self._console.is_terminal:
            self._console.print(Padding.indent(line, indent) if indent else line)
        else:
            self._console.print(Text(" " * indent) + line, soft_wrap=True)


def _fail_with(check: CheckResult, consequences: list[CheckResult]) -> str:
    """Return the sentence that says how many other checks fail because this one does."""
    count = len(consequences)
    functions = list(dict.fromkeys(other.function for other in consequences))
    fail = "check fails" if count == 1 else "checks fail"
    where = "" if functions == [check.function] else f", in {', '.join(functions)}"
    return f"{count} more {fail} with it{where}."


def _printed(check: CheckResult, result: Result) -> list[str]:
    """Return the first lines that the student's function printed."""
    if check.evidence:
        printed = check.evidence.printed
    else:
        function = next(other for other in result.functions if other.name == check.function)
        printed = function.printed
    lines = printed.splitlines()
    return [f"printed: {line[:120]}" for line in lines[:_MOST_PRINTED_LINES]]
