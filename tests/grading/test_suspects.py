"""The lines to look at, and all that must not be given away with them."""

import copy
import json
import marshal
import re
import textwrap
from html import unescape

import numpy as np
import pytest

from grader.checks import course, key
from grader.grading.feedback.search.edits import Slip
from grader.grading.feedback.search.repairs import Repairer
from grader.grading.grader import Grader
from grader.grading.report import html, junit, words
from grader.runner.protocol import Watch, WithEdits
from grader.runner.runner import Runner
from grader.submission import files
from grader.values import tree
from tests.support import ROOT, batch, first, notebook, reference, run, save

WORK = {
    "ex1": """import numpy as np
def residuals(X, y, theta):
    guesses = X @ theta
    return guesses - y
def compute_cost(X, y, theta):
    count = len(y)
    total = 0
    for miss in residuals(X, y, theta):
        total += miss ** 2
    return total / (2 * count)
def gradient_descent(X, y, theta, alpha, num_iters):
    history = np.zeros(num_iters)
    done = 0
    while done < num_iters:
        slope = X.T @ (X @ theta - y) / len(y)
        theta = theta - alpha * slope
        history[done] = compute_cost(X, y, theta)
        done += 1
    return theta, history
""",
    "ex2": """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def cost_function(theta, X, y):
    m = len(y)
    scores = X @ theta
    h = sigmoid(scores)
    losses = (
        -y * np.log(h)
        - (1 - y) * np.log(1 - h)
    )
    J = np.sum(losses) / m
    grad = X.T @ (h - y) / m
    return J, grad
def predict(theta, X):
    return sigmoid(X @ theta) >= 0.5
""",
}
# The assignment, the right text, and the slip.
SLIPS = {
    "an operator": ("ex2", "(h - y)", "(h + y)"),
    "a size that two results share": ("ex2", "len(y)", "len(theta)"),
    "before the crash": ("ex2", "scores = X @ theta", "scores = X * theta"),
    "one line of several": ("ex2", "- (1 - y) * np", "+ (1 - y) * np"),
    "a missing factor": ("ex2", "(h - y) / m", "(h - y)"),
    "in a helper": ("ex1", "guesses - y", "guesses + y"),
    "in the caller of the crash": ("ex1", "in residuals(X, y, theta)", "in residuals(y, X, theta)"),
    "too deep": ("ex1", "    return total", "        return total"),
    "endless": ("ex1", "        done += 1", "    done += 1"),
    "brackets": ("ex1", "total / (2 * count)", "total / 2 * count"),
    "an assignment": ("ex1", "total += miss", "total = miss"),
    "a starting value": ("ex1", "total = 0", "total = 1"),
    "a type": ("ex1", "np.zeros(num_iters)", "np.zeros(num_iters, int)"),
    "a spelling": ("ex1", "alpha * slope", "alpha * slop"),
    "a function": ("ex2", "np.sum(", "np.max("),
    "a print": ("ex2", "return J, grad", "print(J, grad)"),
    "no return": ("ex2", "return sigmoid(X", "sigmoid(X"),
}


def slipped(kind):
    """The assignment, the source, and the number of the faulty line."""
    name, old, new = SLIPS[kind]
    before, after = WORK[name].split(old)
    return name, before + new + after, before.count("\n") + 1


@pytest.fixture
def actions(monkeypatch):
    """Every request that goes to a worker."""
    sent, send = [], Runner.send

    def noting(self, program, private, request):
        sent.append(request)
        return send(self, program, private, request)

    monkeypatch.setattr(Runner, "send", noting)
    return sent


def searches(requests):
    return [one for one in requests if isinstance(one.action, WithEdits)]


@pytest.mark.parametrize("kind", SLIPS)
def test_the_faulty_line_is_a_suspect(grade, kind):
    name, source, line = slipped(kind)
    result = grade(name, source, seconds=0.5 if kind == "endless" else 4)
    lead = first(result)
    assert line in [place.line for place in lead.suspects] and lead.place == lead.suspects[0]
    assert len(lead.suspects) == len(lead.clues) <= 3
    assert not any(place.code.startswith("def ") for c in result.checks for place in c.marked)


def test_a_clue_is_the_part_of_the_line_and_the_kind_of_slip(grade):
    lead = first(grade(*slipped("an operator")[:2]))
    [place], [clue] = lead.suspects, lead.clues
    assert (clue.part, clue.kind) == ("h + y", Slip.OPERATOR.value)
    assert place.code[clue.column :].startswith("h + y")


def test_in_a_notebook_a_suspect_has_its_cell(grade):
    start, rest = slipped("an operator")[1].split("def cost_function")
    result = grade("ex2", {"ex2.ipynb": notebook("# Title", start, "def cost_function" + rest)})
    assert [str(place) for place in first(result).suspects] == ["ex2.ipynb, cell 3, line 10"]


def test_when_many_lines_could_be_at_fault_none_is_named(grade):
    code = """
        def compute_cost(X, y, theta):
            spread = np.ptp(X) + np.ptp(y)
            middle = np.median(theta) - np.median(y)
            length = np.hypot(spread, middle)
            angle = np.arctan2(middle, spread)
            turned = np.cbrt(length) + np.sinc(angle)
            return np.arcsinh(turned) + np.logaddexp(length, angle) / spread
    """
    lead = first(grade("ex1", "import numpy as np" + textwrap.dedent(code), only="compute_cost"))
    assert lead.status == "failed" and lead.suspects == lead.marked == ()


def test_an_edit_that_stops_the_worker_does_not_end_the_search(grade):
    source = WORK["ex2"].replace(
        "    m = len(y)", "    m = len(y) + 0 * len(bytes(100000 // 100000 * 40000))"
    )
    lead = first(
        grade(
            "ex2",
            source.replace("np.sum(losses) / m", "np.sum(losses) * m").replace(
                "(h - y) / m", "(h - y) / (m + 1)"
            ),
        )
    )
    assert any("np.sum(losses) * m" in place.code for place in lead.suspects)


def test_right_work_is_neither_searched_nor_watched(grade, actions):
    assert grade("ex2", WORK["ex2"]).full_marks
    assert actions and not any(isinstance(one.action, Watch | WithEdits) for one in actions)


def test_a_search_repeats_exactly(grade, actions):
    runs = []
    for _ in range(2):
        result = grade(*slipped("before the crash")[:2])
        runs.append((result.to_dict(), [one.action for one in searches(actions)]))
        actions.clear()
    assert runs[0] == runs[1] and runs[0][1]


def test_the_marks_come_before_the_search(launcher, actions):
    assignment, heard = course.load("ex2", ROOT), []
    work = files.from_memory("work", {"ex2.py": slipped("an operator")[1].encode()})
    result, *_ = Grader(assignment, key.read(assignment), launcher).examine(
        work, on_marks=lambda marks: heard.append((marks.score, len(searches(actions))))
    )
    assert heard == [(result.score, 0)] and searches(actions)


def test_an_author_can_switch_the_search_off(launcher, actions):
    assignment = copy.copy(course.load("ex2", ROOT))
    assignment.search = False
    work = files.from_memory("work", {"ex2.py": slipped("an operator")[1].encode()})
    lead = first(Grader(assignment, key.read(assignment), launcher).grade(work))
    assert lead.suspects == () and lead.evidence.trace and not searches(actions)


def test_a_batch_searches_unless_told_not_to(tmp_path):
    _, source, line = slipped("an operator")
    save(tmp_path, {"in/one.py": source})
    found = []
    for flags in (["--no-search"], []):
        batch(tmp_path / "in", tmp_path / "out", *flags)
        result = json.loads((tmp_path / "out/students/one/result.json").read_text("utf-8"))
        lines = {place["line"] for check in result["checks"] for place in check["suspects"]}
        found.append((result["score"], lines))
    assert found == [(found[0][0], set()), (found[0][0], {line})]


def everything_shown(result):
    """As text without spaces or brackets, which an edit adds freely."""
    lines = [line for check in result.checks for line in (check.message, *words.details(check))]
    page = unescape(re.sub("<[^>]+>", "", html.report(result)))
    outputs = [page, json.dumps(result.to_dict(), ensure_ascii=False), *lines]
    return bare(" ".join([*outputs, str(junit.of_result(result))]))


def bare(text):
    return re.sub(r"[\s()]", "", text)


@pytest.mark.parametrize("kind", ["an operator", "a missing factor", "before the crash", "in a helper", "an assignment", "a function", "one line of several", "a size that two results share", "a starting value", "in the caller of the crash"])  # fmt: skip
def test_no_repair_is_shown(grade, monkeypatch, kind):
    found, repairs = [], Repairer.repairs

    def noting(self, candidates, **options):
        found.append(repairs(self, candidates, **options))
        return found[-1]

    monkeypatch.setattr(Repairer, "repairs", noting)
    name, source, line = slipped(kind)
    shown = everything_shown(grade(name, source))
    edits = [edit for one in found for trial in (*one.whole, *one.partial) for edit in trial]
    assert edits and bare(source.splitlines()[line - 1]) in shown
    new_code = [WORK[name].splitlines()[line - 1]]
    for edit in (edit for edit in edits if edit.site):
        new_code += [edit.expression, edit.line.code.replace(edit.site.written, edit.expression)]
    # A name or a number by itself is bound to be somewhere.
    secrets = [bare(code) for code in new_code if re.search(r"\w\W+\w", bare(code))]
    assert [code for code in secrets if code in shown and code not in bare(source)] == []


def test_hidden_cases_bear_on_nothing_that_is_shown_or_searched(launcher, actions, tmp_path):
    run("key", "ex2", "--private", tmp_path / "secret.key", "--seed", "1", cwd=ROOT)
    assignment = course.load("ex2", ROOT)
    public, private = key.read(assignment), key.read(assignment, tmp_path / "secret.key")
    source = slipped("an operator")[1].replace("    m = len(y)", "    print(theta)\n    m = len(y)")
    work = files.from_memory("work", {"ex2.py": source.encode()})
    without_hidden = copy.copy(private)
    without_hidden.hidden = {}
    runs = []
    for chosen in (private, without_hidden):
        result = Grader(assignment, chosen, launcher).grade(work)
        feedback = [one for one in actions if isinstance(one.action, Watch | WithEdits)]
        runs.append((everything_shown(result), [(one.action, one.arguments) for one in feedback]))
        actions.clear()
    assert private.hidden and runs[0] == runs[1] and runs[0][1]

    # Nor does a worker see an expected value, as a number or in an edit.
    sent = b"".join(call for _, calls in runs[0][1] for call in calls)
    trials = [trial for action, _ in runs[0][1] for trial in getattr(action, "trials", ())]
    tried = [edit.expression for trial in trials for edit in trial]
    edits = " ".join(repr(marshal.loads(code).co_consts) for code in tried if code)
    assert edits
    expected = [leaf for _, leaf in tree.leaves(public.public["cost_function.grad"].expected)]
    telling = [x for leaf in expected for x in np.ravel(leaf) if round(x, 6) != x]
    assert telling and not any(x.tobytes() in sent or f"{x:.4f}"[:-1] in edits for x in telling)


def test_the_trace_folds_loops(grade):
    trace = {
        one.place.code.strip(): one for one in first(grade(*slipped("brackets")[:2])).evidence.trace
    }
    assert trace["count = len(y)"].made == ("count: 4",)
    assert trace["guesses = X @ theta"].made[0].startswith("guesses: (4,) [")
    assert trace["total += miss ** 2"].times == 4
    assert ", and in the end " in trace["total += miss ** 2"].made[0]


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("X.T @ (h - y)", "X @ (h - y)", "`X` is (5, 2) and `h - y` is (5,)"),
        ("X.T @ (h - y)", "np.dot(X, h - y)", "`X` is (5, 2) and `h - y` is (5,)"),
        (
            "np.log(1 - h)",
            "np.log(h - 1)",
            "first nan is made at ex2.py, line 10, by `np.log(h - 1)`",
        ),
        ("sigmoid(scores)", "sigmoid(scoers)", "Did you mean `scores`?"),
        ("np.sum(", "np.summ(", "Did you mean `sum`?"),
    ],
)
def test_what_went_wrong_is_in_the_students_own_terms(grade, old, new, phrase):
    message = first(grade("ex2", WORK["ex2"].replace(old, new))).message
    assert phrase in message and "gufunc" not in message and "rint" not in message


def test_what_is_printed_comes_from_the_call_that_is_shown(grade):
    code = """
        def predict(theta, X):
            print("rows:", len(X))
            return (X @ theta >= 0) ^ (len(X) > 5)
    """
    evidence = first(grade("ex2", WORK["ex2"] + textwrap.dedent(code))).evidence
    rows = int(evidence.printed.removeprefix("rows: "))
    assert rows > 5 and f"X: ({rows}, " in " ".join(evidence.trace[0].made)


def test_a_forgotten_jac_is_named(grade):
    source = reference("ex3")
    assert source.count(", jac=True") == 1
    lead = first(grade("ex3", source.replace(", jac=True", ""), only="one_vs_all"))
    assert "`jac=True`" in lead.message and "minimize" in lead.place.code


def test_a_named_mistake_asks_the_only_question(grade):
    source = reference("ex3").replace(
        "def one_vs_all(X, y, num_labels, lambda_):",
        "def one_vs_all(X, y, num_labels, strength, penalty=0):",
    )
    before, marker, after = source.partition("def one_vs_all")
    source = before + marker + after.replace("lambda_", "penalty")
    lead = first(grade("ex3", source, only="one_vs_all"))
    assert lead.mistake and "Row 0 of `all_theta`" in lead.message and lead.message.count("?") == 1
