"""Made-up master notebooks. Each line has a token of its own, by which it can be traced."""

import itertools
import re
import textwrap

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def tokens_in(text):
    return set(re.findall(r"t\d+x", text))


class Writer:
    def __init__(self, chance):
        self.chance = chance
        self._numbers = itertools.count()

    def fill(self, template):
        """Each @ becomes a new token."""
        return re.sub("@", lambda _: f"t{next(self._numbers)}x", template)

    def one(self, templates):
        return self.fill(self.chance.choice(templates))

    def some(self, templates, most=4):
        return "\n".join(self.one(templates) for _ in range(self.chance.randint(1, most)))

    def maybe(self, share=0.5):
        return self.chance.random() < share

    def code(self, templates, **more):
        text = self.some(templates)
        if self.maybe():
            text = self.fill("def @(x):\n    @ = 1\n") + textwrap.indent(text, "    ")
        if self.maybe(0.1):
            text = text.replace("\n", "\r\n")
        output = new_output("stream", text=self.fill("@"))
        return new_code_cell(text, outputs=[output], **more)


CODE = [
    "@ = 1",
    "@ = f()  # type: ignore",
    "@ = solve()  # the solution of @",
    "print('a solution', @)",
    "@ = 2  # Solution @",
]
PROSE = ["Text @.", "## Solution @", "Begin the solution with @.", "```python\n@ = 1\n```"]
IGNORED = ["@ = 3  # IGNORE", "# BEGIN IGNORE\n@ = 1\n# END IGNORE", "#begin ignore @\n@\n# END IGNORE"]  # fmt: skip
OTTER_SOLUTIONS = [
    "@ = @  # SOLUTION",
    "@ = @ #SOLUTION",
    "@ = @  # SOLUTION since @",
    "@, @ = @, 2  # SOLUTION",
    "@['@'] = @  # SOLUTION",
    "@.@ = @ == 1  # SOLUTION",
    "@ += @  # SOLUTION",
    "print(@, end=@)  # SOLUTION",
    "@ = @  # SOLUTION NO PROMPT",
    "seed(@)  # SEED",
    "# BEGIN SOLUTION\n@ = 1\n@ = 2  # SOLUTION\n# END SOLUTION",
    "# BEGIN SOLUTION NO PROMPT\n@ = 1\n# END SOLUTION",
    "# BEGIN SOLUTION (@)\n@ = 1\n@ = 2  # END SOLUTION",
    '""" # BEGIN PROMPT\n@ = ...\n"""; # END PROMPT',
]
PLUGIN = '""" # BEGIN PLUGIN\nplugin: p\nnote: @\n""" # END PLUGIN'
TESTS = [
    "@ == 1",
    "# HIDDEN\n@ == 1",
    '""" # BEGIN TEST CONFIG\nhidden: true\nfailure_message: @\n""" # END TEST CONFIG\n@ == 1',
]


class OtterWriter(Writer):
    def notebook(self):
        settings = "generate:\n  token: @\nseed:\n  variable: rng_seed\n  student_value: 7"
        if self.maybe(0.2):
            settings += "\nstrip_solutions_from_all_cells: true"
        cells = [
            self.marker("ASSIGNMENT CONFIG", settings),
            new_code_cell(self.fill("rng_seed = @")),
        ]
        for number in range(self.chance.randint(1, 3)):
            cells += [*self.ordinary(), *self.question(number)]
        return new_notebook(cells=self.fenced(cells), metadata={"kernelspec": KERNEL})

    def marker(self, words, settings=""):
        spelled = self.chance.choice([words, words.lower(), f"{words} @", f" {words.title()}"])
        return new_raw_cell(self.fill(f"# {spelled}\n{settings}".strip()))

    def block(self, name, cells, settings=""):
        return [self.marker(f"BEGIN {name}", settings), *cells, self.marker(f"END {name}")]

    def prose(self, **more):
        return new_markdown_cell(self.some(PROSE + IGNORED), **more)

    def ordinary(self):
        ignored = self.one(["## Ignore ##\n@", "# IGNORE\n@", "# ignore this @\n@", "#Ignored\n@"])
        cells = [self.prose(), self.code([*CODE, *IGNORED, PLUGIN]), new_code_cell(ignored)]
        return self.chance.sample(cells, self.chance.randint(0, 3))

    def question(self, number):
        cells = [self.prose(), *self.ordinary()]
        if self.maybe(0.3):
            cells += self.block("PROMPT", [self.prose()])
        solutions = [
            self.code(CODE + IGNORED + OTTER_SOLUTIONS),
            self.code(OTTER_SOLUTIONS),
            self.prose(),
            self.prose(metadata={"tags": ["otter_include"]}),
        ]
        cells += self.block("SOLUTION", self.chance.sample(solutions, self.chance.randint(1, 4)))
        is_manual = self.maybe(0.3)
        if not is_manual:
            cells += self.block("TESTS", [new_code_cell(self.one(TESTS)) for _ in range(2)])
        return self.block("QUESTION", cells, f"name: q{number}\nmanual: {is_manual}")

    def fenced(self, cells):
        """As in an editor that has no raw cells, where one cell may hold several fences."""
        share, merged = self.chance.choice([0, 0.5, 1]), []
        for cell in cells:
            if cell.cell_type == "raw" and self.maybe(share):
                cell = new_markdown_cell(f"```otter\n{cell.source}\n```")
            is_next = merged and merged[-1].cell_type == cell.cell_type == "markdown"
            if is_next and self.maybe():
                merged[-1].source += f"\n\n{cell.source}"
            else:
                merged.append(cell)
        return merged


class NbgraderWriter(Writer):
    def notebook(self):
        kinds = [self.answer, self.written, self.tests, self.task, self.given]
        cells = [self.chance.choice(kinds)() for _ in range(self.chance.randint(3, 8))]
        return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})

    def role(self, **flags):
        role = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
        role |= {"grade_id": f"c{next(self._numbers)}", "points": 1, **flags}
        return {"metadata": {"nbgrader": role}}

    def regions(self, words, *, is_code):
        forms = ["### {}", "# {}", "#{} (@)", "# === {} ===", "@ = 0  # {}"]
        forms += [] if is_code else ["<!-- {} -->", "=== {} ===", "{}", "**{}** @"]
        return [f"{form.format(f'BEGIN {words}')}\n@ = 1\n{form.format(f'END {words}')}" for form in forms]  # fmt: skip

    def answer(self):
        templates = CODE + self.regions("SOLUTION", is_code=True)
        if self.maybe(0.3):
            templates = [*CODE, *self.regions("HIDDEN TESTS", is_code=True), "@ = @  # SOLUTION"]
        return self.code(templates, **self.role(solution=True, grade=True))

    def written(self):
        templates = PROSE + self.regions("SOLUTION", is_code=False)
        return new_markdown_cell(self.some(templates), **self.role(solution=True, grade=True))

    def tests(self):
        templates = ["assert @", *self.regions("HIDDEN TESTS", is_code=True)]
        return self.code(templates, **self.role(grade=True))

    def task(self):
        templates = PROSE + self.regions("MARK SCHEME", is_code=False)
        return new_markdown_cell(self.some(templates), **self.role(task=True, locked=True))

    def given(self):
        return self.code([*CODE, "# Ignore the warnings of @\n@ = 1"])
