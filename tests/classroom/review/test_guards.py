"""Who gets in, and what a student's answer can do once they are."""

import base64
import json

import psutil
import pytest

from benchmarks import answers
from grader.classroom.review.web.markdown import rendered
from tests.classroom.review.conftest import RIGHT, Marker, hand_in
from tests.support import refused, run, save


def test_nothing_is_served_without_a_token_or_to_another_site_or_name(room):
    [ana] = room.serve("Ana")
    listening = [one.laddr.ip for one in psutil.net_connections() if one.pid == room.server.pid]
    assert listening == ["127.0.0.1"]
    path, [(picture,)] = room.path("ed", "curves"), room.query("SELECT min(digest) FROM pictures")
    root = ana.link.rsplit("/", 2)[0]
    for start in (f"{root}/", f"{root}/wrong/", f"{root}/é/", f"{ana.link[:-2]}/"):
        for tail in ("", path, "history", f"pictures/{picture}"):
            assert ana.get(start + tail).status_code == 403
        assert ana.post(start + path, on=1).status_code == 403
    for headers in (
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Host": "elsewhere.example@localhost"},
    ):
        assert ana.session.post(ana.link + path, {"on": 1}, headers=headers).status_code == 403
        assert ana.get(path, headers=headers).status_code == 403
    assert room.query("SELECT count(*) FROM actions") == [(0,)]
    link = {
        "Sec-Fetch-Site": "cross-site",
        "Sec-Fetch-Mode": "navigate",
        "Sec-Fetch-Dest": "document",
    }
    assert [ana.get(tail, headers=link).status_code for tail in ("", path)] == [200, 403]
    assert ana.get(path, headers={"Host": "localhost:9000"}).status_code == 200  # through a tunnel
    refused(run("review", room.out, "--port", room.port, cwd=room.folder), "Choose another --port")


def test_links_last_until_their_marker_is_left_out_or_they_are_renewed(room):
    ana, ben = room.serve("Ana", "Ben")
    assert [one.link for one in room.serve()] == [ana.link, ben.link]
    room.serve("Ana", flags=["--allow-host", "Marks.example"])
    assert (Marker(ana.link).get().status_code, Marker(ben.link).get().status_code) == (200, 403)
    assert Marker(ana.link).get(headers={"Host": "marks.example"}).status_code == 200
    [again] = room.serve(flags=["--new-links"])
    assert (Marker(ana.link).get().status_code, again.get().status_code) == (403, 200)


def test_names_are_hidden_until_they_are_asked_for(empty_room):
    room, code = empty_room, "# ada_lovelace\n" + RIGHT.replace("total = 0", "total = y[99]")
    save(
        room.folder,
        {
            "in/ada_lovelace.py": code,
            "in/ada_lovelace-answers.md": "Answer to why_it_rose: I, Ada_Lovelace, say so.",
        },
    )
    room.batch()
    [ana] = room.serve("Ana")
    paths = [room.path("ada_lovelace", topic) for topic in ("why_it_rose", "cost", "other code")]
    for path in (*paths, "", "mark/why_it_rose", "mark/cost"):
        assert "lovelace" not in ana.get(path).text.lower() and ana.page.ok
    ana.post("names", shown="yes")
    assert "I, Ada_Lovelace, say so." in ana.get(paths[0]).text


RAN = "document.title = window.ran = 'ran'"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="{RAN}"><script>{RAN}</script></svg>'
HTML = f'<script>{RAN}</script><img src=x onerror="{RAN}"></textarea></pre>'
TEXTS = [
    HTML,
    SVG,
    f"[here](javascript:{RAN}) <javascript:ran()> ![](http://localhost:1/seen.png)",
    rf"$\text{{{HTML}}}$ $\href{{javascript:ran()}}{{x}}$ $\style{{position:fixed}}{{x}}$",
    r"$\text{&lt;script&gt;} \text{&#x3C;img src=x&#x3E;}$ $$x$$ (a\"onclick=\"ran())",
    rf"\begin{{align}}\text{{{HTML}}}\end{{align}}",
    rf"$\frac{{{HTML}$ and $\def\a{{\a\a}}\a$",
    f'```"onclick="ran()\n{HTML}\n```',
]


@pytest.mark.parametrize("text", TEXTS)
def test_markdown_and_formulas_make_no_element_or_attribute_that_acts(text):
    from bs4 import BeautifulSoup

    for element in BeautifulSoup(rendered(text), "html.parser").find_all():
        assert element.name in ("p", "code", "pre", "span", "div") or element.name.startswith("m")
        assert not [
            name for name in element.attrs if name.startswith(("on", "href", "src", "style"))
        ]


@pytest.mark.parametrize("text", ["$$a\n\n" * 9000, "|a" * 2000 + "\n" + "|-" * 2000 + "\n|" * 400], ids=["lines", "columns"])  # fmt: skip
def test_markdown_past_its_limits_is_shown_as_text(text):
    assert rendered(text) == f"<pre>{text}</pre>"


def test_formulas_are_drawn_and_prices_are_not():
    assert rendered(r"$a<b$, \(\alpha\) and $$\frac12$$").count("<math") == 3
    assert "<math" not in rendered("It costs $5, or $6.")


def test_no_script_runs_from_any_kind_of_answer(empty_room, browser):
    room = empty_room
    code = RIGHT.replace("total = 0", f"total = 0  # {HTML}\n    raise ValueError({HTML!r})")
    hand_in(room.folder, "script", code, "\n\n".join(TEXTS), b"")
    save(
        room.folder / "in/script",
        {"curves.svg": SVG, "curves.png": HTML, f"{HTML.replace('/', '')}.pdf": "x"},
    )
    notebook = json.loads(answers.files(code, HTML, b"x", as_notebook=True)["rates.ipynb"])
    cells = {cell["id"]: cell for cell in notebook["cells"]}
    forms = {"text/html": HTML, "image/svg+xml": SVG, "application/javascript": RAN, "text/plain": HTML, "text/markdown": HTML}  # fmt: skip
    cells["answer-curves"]["outputs"] = [
        {"output_type": "display_data", "data": {k: v}} for k, v in forms.items()
    ]
    cells["answer-why_it_rose"]["attachments"] = {
        "a.svg": {"image/svg+xml": base64.b64encode(SVG.encode()).decode()}
    }
    save(room.folder, {"in/<img src=x onerror=ran=1>/rates.ipynb": json.dumps(notebook)})
    room.batch()
    [ana] = room.serve("<i>Ana")
    ana.post("names", shown="yes")
    ana.next("cost"), ana.do(comment=HTML), ana.do(line=1, text=HTML)
    ana.next("curves"), ana.do("rubric", text=HTML, points=1)
    pages = [f"mark/{topic}/{key}" for topic, key in room.query("SELECT topic, shared FROM parts")]
    pages += ["history", "mark/why_it_rose", "mark/cost"]
    pictures = [f"pictures/{digest}" for (digest,) in room.query("SELECT digest FROM pictures")]
    assert len(pictures) == 2
    # The pages must be harmless even without their policy. A picture in its own tab relies on it.
    for addresses, bypass in ((pages, True), (pictures, False)):
        with browser().new_context(bypass_csp=bypass) as context:
            page, asked = context.new_page(), []
            page.on("request", lambda request, asked=asked: asked.append(request.url))
            for address in addresses:
                assert page.goto(ana.link + address).ok
                assert page.evaluate("window.ran") is None and page.title() != "ran"
            assert all(address.startswith(ana.link) for address in asked)
    assert "&lt;script&gt;" in ana.get(room.path("script", "why_it_rose")).text


def test_a_form_on_another_site_changes_nothing_even_with_the_link(room, browser):
    [ana] = room.serve("Ana")
    action = ana.link + room.path("ed", "why_it_rose")
    form = save(
        room.folder,
        {"other.html": f'<form method=post action="{action}"><button name=on value=1>Go'},
    )
    with browser().new_context() as context:
        page = context.new_page()
        page.goto((form / "other.html").as_uri())
        page.click("button")
        page.wait_for_url(action)
        assert "other sites are refused" in page.content()
    assert room.query("SELECT count(*) FROM actions") == [(0,)]
