"""A program written against version 0.1.0. Run it in the course's folder."""

import json

import grader
from grader import GradeError, Report, grade, validation_tests

report = grade("kit", "solutions/kit/kit.py", only="computeSpread")
assert isinstance(report, Report) and callable(validation_tests(".", seeds=0))
assert report.to_html().lower().startswith("<!doctype") and isinstance(grader.__version__, str)
try:
    grade("nonesuch")
except GradeError:
    print(json.dumps([report.score, report.max_score, report.bonus, report.to_dict()]))
