"""How well copies are found, in the model-written classes of benchmarks/copying, beside Dolos."""

import csv
import json
import random
import re
import shutil
import subprocess
import time

import msgspec

from benchmarks.classes import ROOT
from grader.checks import course
from grader.classroom.batch.similar import Comparison
from grader.classroom.lms.student import Student
from grader.submission.text import code_in

COPY = "copy-of-"
DOLOS = "@dodona/dolos-lib@3.5.1"
# Its defaults come first. The others suit short programs better.
DOLOS_SETTINGS = [{}] + [
    {"kgramLength": k, "kgramsInWindow": window, "maxFingerprintPercentage": share}
    for k, window in ((23, 17), (12, 4), (23, 1), (40, 1))
    for share in (None, 0.1, 0.05)
]


def files_of(name):
    text = (ROOT / "benchmarks/copying" / f"{name}.txt").read_text("utf-8")
    parts = re.split(r"(?m)^=== (\S+)\n", text)[1:]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def write(name, folder):
    folder.mkdir(parents=True)
    for path, content in files_of(name).items():
        (folder / path).write_text(content, "utf-8")
    return folder


def pairs_in(results):
    with open(results / "similar.csv", encoding="utf-8", newline="") as file:
        return [
            (r["student_a"], r["student_b"], float(r["strength"])) for r in csv.DictReader(file)
        ]


def is_copy(pair):
    return pair[0].removeprefix(COPY) == pair[1].removeprefix(COPY)


def above_every_honest_pair(pairs):
    best = max((pair[2] for pair in pairs if not is_copy(pair)), default=0)
    return sum(is_copy(pair) and pair[2] > best for pair in pairs)


def among_the_first(pairs, count=15):
    """Ties go to the copies."""
    ranked = sorted(pairs, key=lambda pair: (-pair[2], not is_copy(pair)))
    return sum(map(is_copy, ranked[:count]))


def install_dolos(folder):
    """It is compiled, against the headers that came with Node."""
    folder.mkdir()
    shutil.copy(ROOT / "benchmarks/dolos.mjs", folder)
    node = subprocess.check_output(
        ["node", "-p", "path.resolve(process.execPath, '../..')"], text=True
    )
    command = ["env", f"npm_config_nodedir={node.strip()}", "npm", "install", "--silent", DOLOS]
    subprocess.run([*command, "--prefix", folder], check=True)
    return folder


def by_dolos(installed, name):
    """For each setting. It is handed notebooks as scripts, and the stub to leave out."""
    (folder := installed / name).mkdir()
    for path, content in files_of(name).items():
        script = "\n\n".join(code_in(path, content.encode()).values())
        (folder / path).with_suffix(".py").write_text(script, "utf-8")
    for settings in DOLOS_SETTINGS:
        words = [json.dumps(settings), course.load(name, ROOT).stub, *sorted(folder.iterdir())]
        printed = subprocess.check_output(["node", installed / "dolos.mjs", *words])
        yield json.loads(printed)


def mixtures(name, size):
    """Each function is from a student chosen afresh. A third have a constant of their own."""
    assignment, chance = course.load(name, ROOT), random.Random(0)
    honest = [text for path, text in files_of(name).items() if not path.startswith(COPY)]
    for _ in range(size):
        parts = ["import numpy as np"]
        for task in assignment.graded:
            parts += re.findall(rf"(?ms)^def {task.name}\(.*?(?=^\S|\Z)", chance.choice(honest))
        own = f"return {chance.random()} * " if chance.random() < 1 / 3 else "return "
        yield "\n".join(parts).replace("return ", own, 1)


def seconds_to_compare(name, size):
    """Of CPU time: to read each submission's code, and then to rank and write the pairs."""
    comparison, start = Comparison(course.load(name, ROOT), [], print), time.process_time()
    profiles = [
        (
            Student(f"s{number}"),
            msgspec.msgpack.encode(comparison.profile({"work.py": code.encode()})),
        )
        for number, code in enumerate(mixtures(name, size))
    ]
    middle = time.process_time()
    comparison.compare(profiles)
    comparison.table(), comparison.page()
    return middle - start, time.process_time() - middle, len(comparison.found)


def ring_strength(comparison, profiles, source, size):
    """Of `size` copies of one solution, among the other honest ones. 0 unless all are listed."""
    ring = {f"ring{number}": profiles[source] for number in range(size)}
    others = {who: one for who, one in profiles.items() if who != source and COPY not in who}
    comparison.compare((Student(who), one) for who, one in (ring | others).items())
    within = [one for one in comparison.found if one.first.id in ring and one.second.id in ring]
    listed = {entry.id for one in within for entry in (one.first, one.second)}
    return min(one.strength for one in within) if listed == ring.keys() else 0


def rings_listed(name, sizes=(2, 3, 6, 30)):
    """For each size, how many of the honest solutions are listed when that many hand one in."""
    comparison = Comparison(course.load(name, ROOT), [], print)
    profiles = {
        path: msgspec.msgpack.encode(comparison.profile({path: text.encode()}))
        for path, text in files_of(name).items()
        if not path.startswith(COPY)
    }
    return [
        sum(ring_strength(comparison, profiles, source, size) > 0 for source in profiles)
        for size in sizes
    ]


if __name__ == "__main__":
    for name in ("ex1", "ex2", "ex3"):
        print(f"{name}: of 66 solutions, listed in rings of 2, 3, 6 and 30: {rings_listed(name)}")
