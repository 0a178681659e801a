import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from grader import GradeError
from grader.classroom.batch.deadlines import LatePolicy, read_late_policy
from grader.classroom.lms.dates import parse_time
from tests.classroom.conftest import work
from tests.support import save

UTC = timezone.utc
# Changes of an hour and of half an hour, at night and at midnight, north and south, and none.
ZONES = """America/New_York Europe/London Europe/Berlin Australia/Lord_Howe America/Santiago
America/St_Johns Africa/Cairo Pacific/Chatham Asia/Kolkata Pacific/Kiritimati""".split()  # noqa: SIM905


def at(*times):
    """A Blackboard download, whose names carry times."""
    return {f"HW_s{i}_attempt_{time}-00_kit.py": work(90) for i, time in enumerate(times)}


def gradescope(*times):
    records = [
        f"s{i}:\n  :submitters:\n  - :sid: s{i}\n  :created_at: {t}\n" for i, t in enumerate(times)
    ]
    files = {f"s{i}/kit.py": work(90) for i in range(len(times))}
    return files | {"submission_metadata.yml": "".join(records)}


@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        *[(text, -5) for text in ("UTC-5", "GMT-05:00", "utc -0500", "(UTC−5)", "-05:00", "Z-5")],
        *[(text, 5.5) for text in ("UTC+5:30", "GMT+0530", "+05:30", "asia/kolkata")],
        ("GMT-0400 (Eastern Daylight Time)", -4),
        ("America/New_York", -4),
        ("AoE", -12),
        ("GMT", 0),
    ],
)
def test_a_zone_has_the_sign_that_people_mean(tmp_path, zone, hours):
    for text in (
        f"2026-03-31 23:59 {zone}",
        f"31 March 2026, 11:59 PM {zone}",
        f"2026-03-31 {zone}",
    ):
        time = parse_time(text, "")
        assert (time.day, time.hour, time.minute) == (31, 23, 59)
        assert time.utcoffset() == timedelta(hours=hours)
    path = save(tmp_path, {"late-policy.txt": f"time zone = {zone}"}) / "late-policy.txt"
    assert read_late_policy(path).zone.utcoffset(datetime(2026, 3, 31)) == timedelta(hours=hours)


@pytest.mark.parametrize(
    "text",
    [
        "Dienstag, 3. März 2026, 21:15",
        "mardi 3 mars 2026, 21:15",
        "martes, 3 de marzo de 2026, 21:15",
        "terça-feira, 3 mar. 2026, 21:15",
        "dinsdag, 3 maart 2026, 21:15",
        "Tuesday, 3 March 2026, 9:15 PM",
        "03.03.26 21:15",
        "3/3/26 9:15 PM",
    ],
)
def test_languages_and_short_years(text):
    assert parse_time(text, "") == datetime(2026, 3, 3, 21, 15)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        *[
            (text, "could be 26 April 2013 or 13 April 2026")
            for text in ("26-04-13", "260413 9:00")
        ],
        ("26-4-25 23:59", "26 April 2025 or 25 April 2026"),
        *[(f"2026-03-31 23:59 {zone}", "as an offset") for zone in ("EST", "IST", "CET+1")],
        *[
            (text, "not a whole date")
            for text in (
                *("1" * 30, f"2026-03-31 {'9' * 30}", f"2026-03-31 23:{'5' * 30}", "9" * 5000),
                *("0001-01-01 00:00 +14:00", "9999-12-31", "2026-03-31 12:00-14:00"),
                *("2026-03-31 inf", "2026-03-31 23:59 Mars/Base", "3 jui 2026"),
            )
        ],
    ],
)
def test_a_time_in_doubt_is_refused(text, phrase):
    with pytest.raises(GradeError, match=phrase):
        parse_time(text, "")


def test_nothing_but_a_refusal_comes_of_rubbish():
    chance = random.Random(0)
    pieces = [
        "2026",
        "03",
        "31",
        "-",
        "/",
        ".",
        ":",
        " ",
        "T",
        "Z",
        "UTC",
        "+",
        "PM",
        "Mar",
        "9" * 30,
        "h",
        "1e9",
        "٣",
        "²",
    ]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        try:
            assert 1970 <= parse_time(text, "").year < 2200
        except GradeError:
            continue


@pytest.mark.parametrize("name", ZONES)
def test_lateness_across_zones_and_clock_changes(name):
    """Against a count made by watching the wall clock, a quarter of an hour at a time."""
    zone, chance, step = ZoneInfo(name), random.Random(name), timedelta(minutes=15)
    days = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(365)]
    offsets = [day.astimezone(zone).utcoffset() for day in days]
    changes = [day for day, a, b in zip(days, offsets, offsets[1:], strict=False) if a != b]
    policy = LatePolicy(zone=zone)
    for _ in range(150):
        start = chance.choice(changes or days) + step * chance.randint(-400, 100)
        clock = [(start + step * n).astimezone(zone).replace(tzinfo=None) for n in range(-8, 700)]
        due, n = clock[8], chance.randint(0, 690)
        if clock.count(due) > 1:
            continue
        # A day is over once the clock has shown its end for the last time.
        ends = [due + timedelta(days=day) for day in range(9)]
        expected = sum(all(time > end for time in clock[n:]) for end in ends)
        sent = start + step * (n - 8) + timedelta(seconds=chance.randint(0, 59))
        elsewhere = timezone(timedelta(minutes=15 * chance.randint(-48, 56)))
        spellings = [sent, sent.astimezone(elsewhere)]
        spellings += [clock[n]] * (clock.count(clock[n]) == 1 and n > 8)
        is_skipped = any(end not in clock and abs(clock[n] - end) <= 4 * step for end in ends)
        for written_due in (due, start.astimezone(elsewhere)):
            for time in spellings:
                counted = policy.days_late(written_due, time)
                # If the clock jumps over a day's end, the student has the benefit.
                assert counted == expected or (is_skipped and counted == expected - 1), (due, time)


@pytest.mark.parametrize(
    ("due", "times", "marks"),
    [
        (
            "2026-10-31 23:59",
            ["2026-11-01 03:59:59 Z", "2026-11-02 04:30:00 Z", "2026-11-02 05:00:00 Z"],
            "90 80 70",
        ),
        (
            "2026-03-07 23:59",
            ["2026-03-08 05:00:00 Z", "2026-03-09 03:59:00 Z", "2026-03-09 04:30:00 Z"],
            "80 80 70",
        ),
    ],
)
def test_a_day_across_a_clock_change(desk, due, times, marks):
    policy = f"due = {due}\npercent per day = 10\ntime zone = America/New_York"
    assert list(desk.batch(gradescope(*times), late_policy=policy).values()) == marks.split()


def test_the_due_time_is_printed_as_understood(desk):
    policy = "due = 2026-03-31 23:59 UTC-5\npercent per day = 10"
    assert desk.batch(gradescope("2026-03-31 20:00:00 -05:00"), late_policy=policy) == {"s0": "90"}
    assert "Due: Tuesday 31 March 2026, 23:59 (UTC-05:00). Late: 0." in desk.shown


@pytest.mark.parametrize(("due", "size"), [("26/04/13", 1), ("2025-04-13", 1), ("2026-03-13", 3)])
def test_a_due_date_that_would_fail_the_class_stops_the_run(desk, due, size):
    download, policy = at(*["2026-04-13-10-00"] * size), f"due = {due}\npercent per day = 10\n"
    with pytest.raises(GradeError, match="days from the nearest submission"):
        desk.batch(download, late_policy=policy)
    assert not (desk.out / "grades.csv").exists()
    assert set(desk.batch(late_policy=policy + "due is right = yes").values()) == {"0"}


def test_a_due_date_long_after_the_class_is_questioned(desk):
    desk.batch(at("2026-04-13-10-00"), late_policy="due = 2062-04-13\npercent per day = 10")
    assert "days from the nearest submission" in desk.shown
