"""What the grading machine has installed, and which losses that may explain."""

from grader.authoring.assignment import Assignment
from grader.batch.record import Record
from grader.doubt import Doubt
from grader.key import Key


class Environment:
    def __init__(self, assignment: Assignment, key: Key) -> None:
        self.fingerprint = ""  # Stored results are graded again when this changes.

    def doubts(self, record: Record) -> list[Doubt]:
        """List the reasons to think that this machine, and not the student, caused a loss."""
        if record.status == "grader_error":
            step = "Run the batch again. If that does not help, mend the cause or give an override."
            return [
                Doubt("machine", "Their work could not be graded.", step, detail=record.problem)
            ]
        doubts = []
        obstacles = {check.obstacle for check in record.checks}
        if "missing_package" in obstacles:
            why = "They lost points for a module that this machine lacks."
            step = "Install it, and run the batch again with --regrade."
            doubts.append(Doubt("machine", why, step, accept="missing modules"))
        if "confinement" in obstacles:
            why = "They lost points for something that confinement refuses."
            step = "Read their report, and give an override if the work is right."
            doubts.append(Doubt("machine", why, step, accept="refusals"))
        return doubts
