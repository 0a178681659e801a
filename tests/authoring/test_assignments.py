from grader import validation_tests
from tests.support import ROOT

test_assignments = validation_tests(ROOT)
