"""Writes lms/: two batches with gradebooks. Only the released commit may do that:

PYTHON_OF_THE_RELEASE tests/released/make_lms.py
"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
RIGHT, UPHILL = ((HERE / f"class/{name}.py").read_text() for name in ("right", "uphill"))
LATE = "due = 20/03/26 23:59\npercent per day = 10\n"
FILES = {
    "moodle/in/Red_7_assignsubmission_file/kit.py": RIGHT,
    "moodle/in/Blue_12_assignsubmission_file/kit.py": UPHILL,
    "moodle/book.csv": """\
Identifier,Full name,Status,Group,Grade,Maximum Grade,Last modified (submission)
Participant 1,S One,Submitted for grading,Red,,20.00,"Saturday, 21 March 2026, 9:00 AM"
Participant 2,S Two,Submitted for grading,Red,,20.00,"Saturday, 21 March 2026, 9:00 AM"
Participant 3,S Three,Submitted for grading,Blue,,20.00,"Friday, 20 March 2026, 9:00 AM"
Participant 12,S Twelve,No submission,Green,,20.00,-
""",
    "moodle/out/late-policy.txt": LATE,
    "moodle/out/overrides.csv": "student,score\n12,75\n",
    "canvas/in/ones_LATE_101_9001_kit-1.py": RIGHT,
    "canvas/in/twos_102_9002_kit.py": UPHILL,
    "canvas/in/threes_103_text.html": "<p>Sent by email.</p>",
    "canvas/book.csv": """\
Student,ID,SIS Login ID,Section,kit (5)
Points Possible,,,,10.00
"One, S",101,one,A,
"Two, S",102,two,A,
"Three, S",103,three,A,
"Four, S",104,four,A,3.00
""",
    "canvas/out/late-policy.txt": LATE,
    "canvas/out/overrides.csv": "student,score,comment\nthree,50,By email\n",
}

if __name__ == "__main__":
    for name, text in FILES.items():
        (HERE / "lms" / name).parent.mkdir(parents=True, exist_ok=True)
        (HERE / "lms" / name).write_text(text)
    for folder in ("../lms/moodle", "../lms/canvas"):
        words = ["batch", "kit", f"{folder}/in", "--out", f"{folder}/out"]
        words += ["--gradebook", f"{folder}/book.csv", "--key", "../keys/kit.key"]
        subprocess.run([sys.executable, "-Bm", "grader", *words], cwd=HERE / "release", check=True)
        (HERE / "release" / folder / "out/private/lock").unlink(missing_ok=True)
