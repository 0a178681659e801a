"""The late policy: its file, and what lateness costs under it."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.classroom.batch.instructions import read_settings
from grader.classroom.lms.times import parse_time, parse_zone
from grader.errors import GradeError

_SETTINGS = (
    *("due", "percent per day", "grace minutes", "zero after days", "time zone"),
    *("canvas deducts", "moodle deducts", "due is right"),
)


@dataclass
class LatePolicy:
    due: datetime | None = None
    zone: tzinfo | None = None
    percent_per_day: float = 0
    grace_minutes: float = 0
    zero_after_days: float = math.inf
    is_set: bool = False
    lms_deducts: bool | None = None  # whether it has a late policy of its own; None if unknown
    due_is_right: bool = False

    def in_zone(self, time: datetime) -> datetime:
        """On the clock by which days are counted."""
        if time.tzinfo and self.zone:
            return time.astimezone(self.zone)
        return time.replace(tzinfo=time.tzinfo or self.zone)

    def after(self, due: datetime, time: datetime) -> timedelta:
        """To the minute, so that 23:59 lasts until it is over."""
        if (self.in_zone(due).tzinfo is None) != (self.in_zone(time).tzinfo is None):
            raise GradeError(
                f"Only one of the times {due:%Y-%m-%d %H:%M%z} and {time:%Y-%m-%d %H:%M%z} has a "
                "time zone. Set `time zone` in late-policy.txt."
            )
        # Where a change of the clocks leaves doubt, the student has the benefit of it.
        return min(self._instants(time)) - max(self._instants(due))

    def days_late(self, due: datetime, time: datetime) -> int:
        """A day ends at the due time by the clock, so it may have 23 hours, or 25."""
        over = self.after(due, time)
        if over <= timedelta(minutes=self.grace_minutes):
            return 0
        clock = self.in_zone(due).replace(tzinfo=None if self.zone else due.tzinfo)
        days = max(1, over.days - 1)
        while self.after(clock + timedelta(days=days), time) > timedelta():
            days += 1
        return days

    def percent_off(self, days: int) -> float:
        return 100 if days > self.zero_after_days else min(100, days * self.percent_per_day)

    def _instants(self, time: datetime) -> list[datetime]:
        time = time.replace(second=0, microsecond=0)
        if time.tzinfo and not isinstance(time.tzinfo, ZoneInfo):
            return [time]
        zone = time.tzinfo or self.zone or timezone.utc
        return [time.replace(tzinfo=zone, fold=fold).astimezone(timezone.utc) for fold in (0, 1)]


def read_late_policy(path: Path, *, needs_due: bool = True) -> LatePolicy:
    settings, policy = read_settings(path, _SETTINGS), LatePolicy()
    for name, setting in settings.items():
        if name == "due":
            policy.due = parse_time(*setting)
        elif name == "time zone":
            policy.zone = parse_zone(*setting)
        elif name in ("canvas deducts", "moodle deducts"):
            policy.lms_deducts = setting.is_yes()
        elif name == "due is right":
            policy.due_is_right = setting.is_yes()
        else:
            setattr(policy, name.replace(" ", "_"), setting.number())
    if policy.due and isinstance(policy.due.tzinfo, ZoneInfo):
        policy.zone = policy.zone or policy.due.tzinfo
    policy.is_set = "percent per day" in settings or "zero after days" in settings
    if bool(policy.due) != policy.is_set and (policy.due or needs_due):
        raise GradeError(
            f"{path} needs both `due` and either `percent per day` or `zero after days`."
        )
    return policy
