"""Similar work: what is seen through, what is left out, and the files that a batch writes."""

import csv
import hashlib
import re
from functools import cache

import msgspec
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from benchmarks import similar
from benchmarks.bulk import BULK
from grader.checks import course
from grader.classroom.batch.marks import Marks
from grader.classroom.batch.similar import Comparison
from grader.classroom.lms.student import Student
from grader.classroom.similarity.ranking import _clusters
from tests.support import ROOT, batch, changed, notebook, reference, refused, run, save, scores

OWN = """
import numpy as np

def sigmoid(z):
    return 0.5 + np.tanh(z / 2) / 2

def mean_of(values):
    return values.cumsum()[-1] / values.size

def cost_function(theta, X, y):
    signs = 2 * y - 1
    margins = signs * np.einsum("ij,j", X, theta)  # positive where it is right
    pulls = -signs * sigmoid(-margins)
    return mean_of(np.log1p(np.exp(-margins))), np.array([mean_of(c * pulls) for c in X.T])

def predict(theta, X):
    return np.heaviside(np.inner(X, theta), 1)
"""
FUNCTIONS = re.split(r"\n(?=def )", OWN)
DISGUISES = {
    "renamed": re.sub(r"\b(signs|margins|pulls|mean_of|values|theta|X|c)\b", r"my_\1", OWN),
    "commented": OWN.replace("positive where it is right", "mine").replace(":\n", ':\n    """Mine."""\n    # Mine.\n'),
    "laid out": OWN.replace(", ", ",\n        ").replace("return mean_of(np", "return (mean_of(np").replace("X.T])", "X.T]))").replace("right", "r"),
    "reordered": "\n".join([FUNCTIONS[0], *reversed(FUNCTIONS[1:])]),
    "padded": OWN.replace("    pulls =", "    spare = X.sum()\n    print(spare)\n    if False:\n        y = 0\n    pulls =") + "def idle():\n    return 1\n",
    "imported otherwise": OWN.replace("import numpy as np", "import numpy\nfrom numpy import tanh as t").replace("np.tanh", "t").replace("np.", "numpy."),
    "swapped": OWN.replace("2 * y", "y * 2").replace("c * pulls", "pulls * c"),
    "a notebook": notebook(*FUNCTIONS),
    "with a module": {"ex2.py": OWN.replace(FUNCTIONS[2], "import tools as t\n").replace("mean_of(", "t.mean_of("), "tools.py": FUNCTIONS[2]},
    "with a star": {"ex2.py": OWN.replace(FUNCTIONS[2], "from tools import *\n"), "tools.py": FUNCTIONS[2]},
    "in two files": {"ex2.py": OWN.replace(FUNCTIONS[2], "from tools import mean_of\n"), "tools.py": FUNCTIONS[2]},
}  # fmt: skip


@cache
def comparison(name):
    return Comparison(course.load(name, ROOT), [], print)


@cache
def profiles(name):
    files = similar.files_of(name).items()
    return {path.partition(".")[0]: profile(name, {path: text}) for path, text in files}


def profile(name, work):
    work = work if isinstance(work, dict) else {f"{name}.py": work}
    made = comparison(name).profile({path: text.encode() for path, text in work.items()})
    return msgspec.msgpack.encode(made)


def pairs(name, class_):
    comparison(name).compare((Student(who), one) for who, one in class_.items())
    return [(one.first.id, one.second.id, one.strength) for one in comparison(name).found]


def honest(name, count):
    """Without the first of each set, who all write the textbook's answer."""
    kept = [
        who for who in profiles(name) if not (who.startswith(similar.COPY) or who.endswith("01"))
    ]
    return {who: profiles(name)[who] for who in kept[:: len(kept) // count]}


@pytest.mark.parametrize("name", ["ex3", "ex1"])
def test_fourteen_of_fifteen_copies_rank_above_every_honest_pair(name):
    assert len(profiles(name)) == 66 + 15
    assert similar.above_every_honest_pair(pairs(name, profiles(name))) >= 14


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_leaves_the_code_just_as_alike(disguise):
    two = {"ada": profile("ex2", OWN), "bo": profile("ex2", DISGUISES[disguise])}
    assert pairs("ex2", two | honest("ex2", 6))[0][:2] == ("ada", "bo")
    assert comparison("ex2").found[0].likeness == pytest.approx(1)


@pytest.mark.parametrize("size", [3, 6, 30])
@pytest.mark.parametrize("name", ["ex2", "ex3", "ex1"])
def test_many_with_the_obvious_answer_are_not_listed(name, size):
    assert similar.ring_strength(comparison(name), profiles(name), "e01", size) == 0


@pytest.mark.parametrize("name", ["ex2", "ex3", "ex1"])
def test_a_ring_is_as_strong_as_a_pair(name):
    strengths = [
        [similar.ring_strength(comparison(name), profiles(name), who, size) for size in (2, 3, 30)]
        for who in honest(name, 6)
    ]
    assert all(min(rings) >= pair for pair, *rings in strengths), strengths
    assert sum(pair > 0 for pair, *_ in strengths) >= 5


def test_a_ring_in_which_each_has_changed_something_is_one_group():
    ring = {
        f"r{n}": profile("ex2", OWN.replace(", 1)", f", {n + 2} / {n + 2})")) for n in range(20)
    }
    ring |= {how: profile("ex2", work) for how, work in DISGUISES.items()}
    pairs("ex2", ring | honest("ex2", 30))
    assert {member.id for member in comparison("ex2").groups[0].members} == ring.keys()


def test_a_large_ring_is_shown_with_its_source_in_an_earlier_term(tmp_path):
    comparison = Comparison(
        course.load("ex2", ROOT), [save(tmp_path / "2025", {"old.py": OWN})], print
    )
    ring = {f"r{number}": profile("ex2", OWN) for number in range(40)}
    comparison.compare((Student(who), one) for who, one in (ring | honest("ex2", 30)).items())
    assert {member.id for member in comparison.groups[0].members} == {*ring, "2025/old"}
    assert "a group of 41" in comparison.summary()
    assert comparison.page(Marks()).count("<details") == 10


@pytest.mark.parametrize("work", ["", "def sigmoid(z):\n    return z\n"])
def test_a_class_with_next_to_no_code_lists_nobody(work):
    assert pairs("ex2", dict.fromkeys("wxy", profile("ex2", work)) | honest("ex2", 1)) == []


def test_a_batch_shows_a_ring_as_one_group(tmp_path, visit):
    given = similar.files_of("ex2")
    work = {f"{who}.py": given[f"{who}.py"] for who in honest("ex2", 12)}
    work |= {f"ring&{number}.py": OWN for number in range(6)} | {"twin.py": given["a06.py"]}
    work["a06.py"] = given["a06.py"]
    batch(save(tmp_path / "in", work), tmp_path / "out", "--no-search")
    groups = {}
    for pair, row in rows(tmp_path / "out").items():
        groups.setdefault(row["similar_group"], set()).update(pair)
    assert groups["1"] == {f"ring&{number}" for number in range(6)}
    assert {"a06", "twin"} in groups.values()
    page = visit(tmp_path / "out/similar.html")
    assert page.locator("article").count() == len(groups)
    assert page.inner_text("#group-1 h2") == "A group of 6"
    assert set(page.inner_text("#group-1 p.members").split(", ")) == groups["1"]


def test_five_with_one_unusual_answer_are_listed():
    five = dict.fromkeys("vwxyz", profile("ex2", OWN))
    assert sum(pair[1] in five for pair in pairs("ex2", five | honest("ex2", 60))) == 10


def test_features_are_those_that_earlier_results_hold():
    """If they must change, raise review.sqlite's version, and make the stored profiles anew."""
    packed = comparison("ex2").profile({"ex2.py": OWN.encode()}).packed
    assert hashlib.sha256(packed).hexdigest()[:16] == "c1aeb2e56e90acf5"


def test_the_stubs_own_code_is_no_evidence():
    stubs = dict.fromkeys("xy", profile("ex3", course.load("ex3", ROOT).stub.read_text("utf-8")))
    assert [pair for pair in pairs("ex3", stubs | honest("ex3", 30)) if pair[0] in stubs] == []


@pytest.mark.parametrize("kind", ["a long sum", "brackets", "branches", "a literal", "broken functions"])  # fmt: skip
def test_bulky_code_is_read_within_bounds(kind):
    inside = "".join(f"    {line}\n" for line in BULK[kind](3000).splitlines())
    work = changed("ex2", f"def predict(theta, X):\n{inside}    return x, y, D, 0x{'f' * 4000}\n")
    assert 0 < len(profile("ex2", work)) < 400_000


def rows(out):
    with open(out / "similar.csv", encoding="utf-8", newline="") as file:
        return {(row["student_a"], row["student_b"]): row for row in csv.DictReader(file)}


def test_a_batch_lists_pairs_for_the_instructor_alone(tmp_path, visit):
    given = similar.files_of("ex2")
    work = {f"{who}.py": given[f"{who}.py"] for who in honest("ex2", 12)}
    odd = "\n\ndef sigmoid(z):\n    {}\n"
    work |= {
        "=ada.py": OWN + "# </pre><script>document.title = 'ran'</script>",
        "bo.ipynb": DISGUISES["a notebook"],
        "cy.py": given["a01.py"] + odd.format("return 1 / (1 + np.exp(-z)) + np.sin(z) / 7"),
        "di.py": given["b09.py"]
        + odd.format("e = np.exp(z)\n    return (7 * e / (1 + e) + np.sin(z)) / 7"),
        "ed.py": reference("ex2"),
        "fay.py": given["a06.py"],
        "mate.py": given["b02.py"],
        "other mate.py": given["b02.py"],
    }
    work = {path: text for path, text in work.items() if path not in ("a06.py", "b02.py")}
    source, out = save(tmp_path / "in", work), tmp_path / "out"
    save(out, {"groups.csv": "group,student\nOne,mate\nOne,other mate\n"})
    earlier = save(tmp_path / "2025", {"old.py": given["a06.py"], "x.py": OWN[:20]})
    batch(source, out, "--no-similar")
    marks = (out / "grades.csv").read_bytes()
    assert not (out / "similar.csv").exists()
    assert "Similar work" in batch(source, out, "--compare", earlier).stdout
    found = rows(out)
    assert found.keys() >= {
        ("'=ada", "bo"),
        ("cy", "di"),
        ("ed", "(the reference)"),
        ("fay", "2025/old"),
    }
    assert not [pair for pair in found if "mate" in pair[1]]
    assert found["cy", "di"]["same_wrong_answers"] == "sigmoid"
    strengths = [float(row["strength"]) for row in found.values()]
    assert strengths == sorted(strengths, reverse=True)
    assert (out / "grades.csv").read_bytes() == marks
    for path in (out / "students").glob("*/*"):
        assert not re.search("similar|alike", path.read_text("utf-8"))
    words = visit(out / "similar.html").inner_text("body")
    assert "np.heaviside" in words and not re.search(
        "(?i)cheat|plagiar|copied|suspic|misconduct", words
    )
    assert "0 graded now" in batch(source, out, "--compare", earlier).stdout and rows(out) == found
    later = save(tmp_path / "later", {"gil.py": DISGUISES["padded"]})
    batch(later, tmp_path / "next", "--compare", out)
    assert {("gil", "out/bo"), ("gil", "out/=ada")} <= rows(tmp_path / "next").keys()
    assert scores(tmp_path / "next") == {"gil": "100"}


def test_earlier_terms_with_one_name_are_told_apart(tmp_path):
    terms = [save(tmp_path / year / "in", {"old.py": OWN}) for year in ("2024", "2025")]
    comparison = Comparison(course.load("ex2", ROOT), [*terms, terms[0]], print)
    comparison.compare(
        (Student(who), one)
        for who, one in (honest("ex2", 30) | {"ada": profile("ex2", OWN)}).items()
    )
    assert [one.second.id for one in comparison.found[:2]] == ["2024/in/old", "2025/in/old"]


def test_a_wrong_earlier_term_stops_the_run_before_it_starts(tmp_path):
    source, other = (
        save(tmp_path / "in", {"a.py": OWN}),
        save(tmp_path / "other", {"a.py": "x = 1"}),
    )
    for path, why in ((other, "holds no work on ex2"), (source, "another term's"), (tmp_path / "no", "no file or folder")):  # fmt: skip
        refused(
            run("batch", "ex2", source, "--out", tmp_path / "out", "--compare", path, cwd=ROOT), why
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("links", [0, 20, 60, 300])
def test_clusters_are_those_that_scipy_finds(links):
    first, second = np.random.default_rng(links).integers(0, 80, (2, links))
    graph = sparse.coo_array((np.ones(links), (first, second)), (80, 80))
    labels = np.unique(_clusters(80, first, second), return_inverse=True)[1]
    assert np.array_equal(labels, connected_components(graph, directed=False)[1])


def test_the_page_has_names_and_links_to_the_class_and_the_reports(tmp_path, visit):
    files = {"oneann_101_1_ex2.py": OWN, "twobo_102_2_ex2.py": OWN}
    files |= {f"other_{n}_{n}_ex2.py": reference("ex2") for n in range(103, 108)}
    book = "Student,ID,SIS Login ID,Section,ex2 (5)\nPoints Possible,,,,10\n"
    book += '"One, Ann",101,ann,A,\n"Two, Bo",102,bo,A,\n'
    book += "".join(f"Other,{n},u{n},A,\n" for n in range(103, 108))
    save(tmp_path, {"book.csv": book})
    batch(save(tmp_path / "in", files), "out", "--gradebook", "book.csv", cwd=tmp_path)
    page = visit(tmp_path / "out/similar.html")
    assert page.inner_text("#group-1 h2") == "One, Ann (101) and Two, Bo (102)"
    page.locator("#group-1 .pair a", has_text="Two, Bo").first.click()
    page.wait_for_url("**/students/102/report.html")
    page.go_back()
    page.get_by_role("link", name="Back to the class").click()
    page.wait_for_url("**/index.html")
