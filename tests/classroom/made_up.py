"""Made-up classes that are full of coincidences, as each LMS would hand them over."""

from dataclasses import dataclass

from tests.classroom.conftest import work

FIRST = ["Al", "Wei", "Li", "José", "Ann Marie", "Red"]
LAST = ["Kim", "Li", "Wei", "Müller", "van Berg", "O'Neil"]
TITLES = ["kit", "kit [Week 3]", "kit (2)", "kit [Pts: 4] 20", "7 kit <MaxPoints:3>"]
FILES = ["kit.py", "2_kit.py", "101_102_kit.py", "kit-1.py", "kit.py.txt", "20260301_kit.py"]
DUE = 20  # of March 2026
# Headings; the word before a number; the remark on an extension; a time on a given day.
MOODLE_LANGUAGES = [
    (
        "Identifier,Full name,Status,Group,Grade,Maximum Grade,Modified (work),Modified (grade)",
        "Participant ",
        "Extension granted until: {}",
        "Monday, {} March 2026, 9:00 AM",
    ),
    (
        "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Geändert (A),Geändert (B)",
        "Teilnehmer/in",
        "Verlängertes Abgabeende bis: {}",
        "Montag, {}. März 2026, 09:00",
    ),
    (
        "Identifiant,Nom complet,Statut,Groupe,Note,Note maximale,Modifié (T),Modifié (note)",
        "Participant ",
        "Prolongation accordée jusqu’au : {}",
        "lundi {} mars 2026, 09:00",
    ),
    (
        "Identificador,Nome completo,Estado,Grupo,Avaliação,Nota máxima,Data (S),Data (A)",
        "Participante",
        "Prazo prolongado até {}",
        "segunda-feira, {} de março de 2026 às 09:00",
    ),
]


@dataclass(eq=False)
class Person:
    first: str
    last: str
    number: int  # the LMS's own
    sis: int
    login: str
    mark: int | None = None  # Members of a group have the same, and nobody else has.
    group: int | None = None
    day: int = DUE  # on which the work came
    excused_lateness: bool = False  # by an extension in Moodle
    cell: str = ""  # in the gradebook

    @property
    def name(self):
        return f"{self.first} {self.last}"


def people(chance, with_groups):
    """Names repeat, and every kind of number is drawn from one small range."""
    size = chance.randint(1, 12)
    numbers, others = (chance.sample(range(100, 115), size) for _ in range(2))
    made = [
        Person(chance.choice(FIRST), chance.choice(LAST), number, sis, f"u_{sis}x")
        for number, sis in zip(numbers, others, strict=True)
    ]
    marks = iter(chance.sample(range(41, 95), 40))
    of_groups = {group: next(marks) for group in chance.sample(range(100, 115), 4)}
    for one in made:
        one.group = chance.choice(list(of_groups)) if with_groups else None
        one.mark = of_groups.get(one.group) or next(marks)
    absent = {one.mark for one in made[1:] if chance.random() < 0.25} - {made[0].mark}
    days = {one.mark: DUE + chance.choice([0, 0, 1, 3]) for one in made}
    for one in made:
        one.day = days[one.mark]
        one.mark = None if one.mark in absent else one.mark
    return made


def handing_in(everyone):
    """One member for each group."""
    return {one.mark: one for one in everyone if one.mark}.values()


# Each LMS gives its gradebook, with a person in place of their cell, and its download.


def canvas(chance, everyone, title, out_of):
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (8)", f"{title} (9)"]]
    rows.append(["    Points Possible", "", "", "", "", "5.00", out_of])
    rows += [[f"{p.last}, {p.first}", p.number, p.sis, p.login, "A", "4.44", p] for p in everyone]
    order, file = chance.sample(range(7), 7), chance.choice(FILES)
    files = {}
    for upload, p in enumerate(handing_in(everyone), 9000):
        name = "".join(filter(str.isalnum, f"{p.last}{p.first}".lower()))
        name = f"team{p.group}" if p.group else name
        if chance.random() < 0.3:
            files[f"{name}_{p.number}_{upload - 500}_{file}"] = work(100)
        files[f"{name}{'_LATE' * (p.day > DUE)}_{p.number}_{upload}_{file}"] = work(p.mark)
    return [[row[i] for i in order] for row in rows], files


def moodle(chance, everyone, title, out_of):
    header, word, extension, time = chance.choice(MOODLE_LANGUAGES)
    rows = [[*header.split(","), "Feedback comments"]]
    for p in everyone:
        status = f"- - {extension.format(time.format(28))}" if p.excused_lateness else "-"
        came = time.format(p.day) if p.mark else "-"
        row = [f"{word}{p.number}", p.name, status, f"Team {p.group}", p, out_of, came, "-", "4.44"]
        rows.append(row)
    ending, files = chance.choice(["/", "_/", "_"]), {}
    for p in handing_in(everyone):
        who = f"Team {p.group}_{p.group}" if p.group else f"{p.name}_{p.number}"
        files[f"{who}_assignsubmission_file{ending}{chance.choice(FILES)}"] = work(p.mark)
    return rows if everyone[0].group else [row[:3] + row[4:] for row in rows], files


def blackboard(chance, everyone, title, out_of):
    heading = f"{title} [Total Pts: {out_of} Score] |77"
    rows = [["Last Name", "First Name", "Username", "Student ID", heading, "Quiz [Pts: 5] |78"]]
    rows += [[p.last, p.first, p.login, p.sis, p, "4.44"] for p in everyone]
    attempt, files = chance.choice(["attempt", "poging", "intento"]), {}
    for p in handing_in(everyone):
        start = f"HW_2_{p.login}_{attempt}_2026-03-"
        files[f"{start}01-10-00-00_kit.py"] = work(100)
        files[f"{start}{p.day}-09-00-00_{chance.choice(FILES)}"] = work(p.mark)
        files[f"{start}{p.day}-09-00-00.txt"] = f"Name: {p.name} ({p.login})\n"
    return rows, files


def brightspace(chance, everyone, title, out_of):
    heading = f"{title} Points Grade <Numeric MaxPoints:{out_of} Weight:5>"
    names = ["OrgDefinedId", "Username", "Last Name", "First Name"]
    rows = [[*names, heading, "Quiz Points Grade", "End-of-Line Indicator"]]
    rows += [[f"#{p.sis}", f"#{p.login}", p.last, p.first, p, "4.44", "#"] for p in everyone]
    has_logins, files = chance.random() < 0.6, {}
    for p in handing_in(everyone):
        name = f"{p.login} {p.name}" if has_logins else p.name
        files[f"{p.number}-5 - {name} - Mar {p.day}, 2026 926 AM/kit.py"] = work(p.mark)
    return rows, files


def from_gradescope(everyone):
    index, files = "", {}
    for one in handing_in(everyone):
        team = [p for p in everyone if p.mark == one.mark]
        members = "".join(f"  - :sid: {p.sis}\n    :name: {p.name}\n" for p in team)
        index += f"submission_{one.mark}:\n  :created_at: 2026-03-{one.day} 09:00\n"
        index += f"  :submitters:\n{members}"
        files[f"submission_{one.mark}/kit.py"] = work(one.mark)
    return files | {"submission_metadata.yml": index}


def from_folders(chance, everyone):
    """Clones with a prefix, or a folder for each section. Neither has times."""
    if chance.random() < 0.5:
        return {f"kit-{p.login}/kit.py": work(p.mark) for p in handing_in(everyone)}
    return {f"section{p.sis % 2}/{p.login}.py": work(p.mark) for p in handing_in(everyone)}
