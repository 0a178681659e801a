"""The summary that a student reads first."""

from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from grader.report.words import STATUS, details, mark, not_yet_graded, overall, points, printable
from grader.result import CheckResult, Result

_COLOURS = {"passed": "green", "not_attempted": "dim", "blocked": "yellow"}
_MOST_COMPLAINTS = 4
_MOST_PRINTED_LINES = 6


def show(result: Result, report: Path) -> None:
    console = Console(highlight=False)

    def say(text: str = "", style: str = "", indent: int = 0) -> None:
        line = Text(printable(text), style)  # Text, so that no student's words are read as markup
        line.highlight_regex(r"`[^`\n]+`", "cyan")
        if console.is_terminal:
            console.print(Padding.indent(line, indent) if indent else line)
        else:
            console.print(Text(" " * indent) + line, soft_wrap=True)

    say(f"{result.assignment}: {result.title} ({result.submission})", "bold")
    say()
    width = max(len(function.name) for function in result.functions)
    scores = [f"{points(f.score)}/{points(f.max_score)}" for f in result.functions]
    digits = max(6, *map(len, scores))
    for function, score in zip(result.functions, scores, strict=True):
        status = overall([check for check in result.checks if check.function == function.name])
        symbol, words = STATUS[status]
        extra = " (extra)" if function.extra else ""
        extra += f", {not_yet_graded(function.not_yet_graded)}" if function.not_yet_graded else ""
        say(
            f"{symbol} {function.name:{width}} {score:>{digits}}  {words}{extra}",
            _COLOURS.get(status, "red"),
            2,
        )
    complaints = result.complaints()
    faults = [check for check in complaints if check.status != "not_attempted"]
    for index, check in enumerate(faults[:_MOST_COMPLAINTS] or complaints[:1]):
        say()
        label = "Then" if index else "Fix first" if faults else "Next"
        say(f"{label}: {check.function}" + (f" ({check.place})" if check.place else ""), "bold")
        say(check.message, indent=2)
        if faults and index == 0:
            for line in details(check) + _printed(check, result):
                say(line, indent=4)
        if faults and (consequences := result.consequences(check)):
            say(_fail_with(check, consequences), "dim", 2)
    if len(faults) > _MOST_COMPLAINTS:
        say(f"\nThe report has {len(faults) - _MOST_COMPLAINTS} more.")
    for note in result.notes:
        say()
        say(f"Note: {note}", "yellow")
    say()
    say(f"Score: {mark(result)}", "bold green" if result.full_marks else "bold")
    console.print(Text(printable(f"Report: {report}")), soft_wrap=True)


def _fail_with(check: CheckResult, consequences: list[CheckResult]) -> str:
    count, functions = len(consequences), dict.fromkeys(one.function for one in consequences)
    where = "" if list(functions) == [check.function] else f", in {', '.join(functions)}"
    return f"{count} more {'check fails' if count == 1 else 'checks fail'} with it{where}."


def _printed(check: CheckResult, result: Result) -> list[str]:
    printed = next(f.printed for f in result.functions if f.name == check.function).splitlines()
    return [f"printed: {line[:120]}" for line in printed[:_MOST_PRINTED_LINES]]
