"""The two ways in which a command stops early."""


class GradeError(Exception):
    """A wrong call or an unreadable input, explained in one line. Exit status 2."""


class GraderFault(Exception):
    """A fault of the grader's own, which must never become a student's zero. Exit status 3."""
