import re

from tests.support import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_readme_shows_what_the_command_prints(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    name, path, shown = re.search(
        r"(?s)`grade (\w+) (\S+)`, which prints:\n\n```(.*?)```", readme
    ).groups()
    printed = run(name, ROOT / path, cwd=tmp_path).stdout
    assert " ".join(shown.split()) in " ".join(printed.split())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert broken == []
