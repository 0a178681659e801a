"""The parts of Canvas's replies that are read."""

from datetime import datetime

from msgspec import UNSET, Struct, UnsetType


class Course(Struct):
    time_zone: str | None = None


class LatePolicy(Struct):
    late_submission_deduction_enabled: bool | None = False
    late_submission_deduction: float | None = None
    missing_submission_deduction_enabled: bool | None = False

    @property
    def deducts(self) -> bool:
        return bool(self.late_submission_deduction_enabled) and self.late_submission_deduction != 0


class Assignment(Struct):
    name: str = ""
    points_possible: float | None = None
    grading_type: str | None = "points"
    due_at: datetime | None = None
    published: bool | None = True
    post_manually: bool | None = False
    moderated_grading: bool | None = False
    grades_published: bool | None = False
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = False

    @property
    def has_one_mark_a_group(self) -> bool:
        return bool(self.group_category_id) and not self.grade_group_students_individually


class User(Struct):
    id: int | None = None
    name: str | None = None
    sortable_name: str | None = None
    sis_user_id: str | None = None
    login_id: str | None = None
    email: str | None = None


class Group(Struct):
    id: int | None = None
    name: str | None = None
    members: tuple[int, ...] = ()  # not in the reply: the client asks for them


class Attachment(Struct):
    id: int
    display_name: str | None = None
    size: int | None = None
    url: str | None = None


class Comment(Struct):
    comment: str | None = None


class Submission(Struct):
    user_id: int | None = None
    user: User | None = None
    group: Group | None = None  # when it was last saved, which may not be their group now
    attempt: int | None = None
    attachments: list[Attachment] | None = None
    submission_comments: list[Comment] | None = None
    submitted_at: datetime | None = None
    posted_at: datetime | None = None  # Until then, its mark and comments are hidden.
    cached_due_date: datetime | UnsetType | None = UNSET
    late: bool | None = False
    seconds_late: float | None = 0
    late_policy_status: str | None = None
    excused: bool | None = False
    score: float | None = None
    entered_score: float | None = None
    points_deducted: float | None = None
    grader_id: int | UnsetType | None = UNSET
    grade_matches_current_submission: bool | None = True

    @property
    def entered(self) -> float | None:
        """The mark as it was given, before Canvas's own deduction."""
        if self.entered_score is not None:
            return self.entered_score
        return None if self.score is None else self.score + (self.points_deducted or 0)

    @property
    def terms(self) -> str:
        """All that Canvas knows of when it was due, to be compared with itself later."""
        due = self.cached_due_date.isoformat() if self.cached_due_date else ""
        set_by_hand = self.seconds_late if self.late_policy_status == "late" else ""
        status = self.late_policy_status if self.late_policy_status != "missing" else ""
        return f"due {due} {status or ''} {set_by_hand}".strip()

    @property
    def group_id(self) -> int | None:
        return self.group.id if self.group else None


class Posted(Struct):
    all_submissions: list[Submission] = []  # all that the call has changed
