"""The late policy: its file, and what lateness costs under it."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from grader.errors import GradeError
from grader.lms.cells import label, parse_number, parse_time
from grader.lms.table import read_text

_SETTINGS = ("due", "percent per day", "grace minutes", "zero after days", "time zone")


@dataclass
class LatePolicy:
    due: datetime | None = None
    zone: tzinfo | None = None
    numbers: dict[str, float] = field(default_factory=dict)

    def after(self, due: datetime, time: datetime) -> timedelta | None:
        """To the minute, so that 23:59 lasts until it is over. None if only one has a zone."""
        due, time = (
            t.replace(second=0, microsecond=0, tzinfo=t.tzinfo or self.zone) for t in (due, time)
        )
        return time - due if (due.tzinfo is None) == (time.tzinfo is None) else None

    def days(self, over: timedelta) -> int:
        grace = timedelta(minutes=min(self.numbers.get("grace minutes", 0), 1e6))
        return math.ceil(over / timedelta(days=1)) if over > grace else 0

    def percent_off(self, days: int) -> float:
        if days > self.numbers.get("zero after days", math.inf):
            return 100
        return min(100, days * self.numbers.get("percent per day", 0))


def read_late_policy(path: Path) -> LatePolicy:
    policy = LatePolicy()
    lines: dict[str, int] = {}
    for number, line in enumerate(read_text(path).content.splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        written, value = [*re.split(r"\s*[=:]\s*", line, maxsplit=1), ""][:2]
        where = f"{path}, line {number}"
        name = next((name for name in _SETTINGS if label(name) == label(written)), None)
        if name is None:
            raise GradeError(f"{where}: '{written}' is none of: {', '.join(_SETTINGS)}.")
        if (first := lines.setdefault(name, number)) != number:
            raise GradeError(f"{where}: `{name}` is set on line {first} too.")
        if name == "due":
            policy.due = parse_time(value, where)
        elif name == "time zone":
            from dateutil import tz

            if not (value and (zone := tz.gettz(value))):
                raise GradeError(f"{where}: '{value}' is not a time zone, such as Europe/London.")
            policy.zone = zone
        else:
            policy.numbers[name] = parse_number(value.removesuffix("%"), where)
    if bool(policy.due) != bool(policy.numbers.keys() - {"grace minutes"}):
        raise GradeError(
            f"{path} needs both `due` and either `percent per day` or `zero after days`."
        )
    return policy
