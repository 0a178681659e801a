"""Takes rubrics out of the code that students get.

The code is edited in two ways, since a rubric may be written anywhere. What is passed as `rubric=`
goes, with every definition that served only it. Then the strings that are items are replaced,
which reaches rubrics that are passed by position, or kept in a table of questions. The comments
on questions and rubrics go too, since they may say how to mark.
"""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from grader.decoding import decode_code

Rubric = Mapping[str, float]  # the points for each item

_CHANGING_METHODS = ("update", "append", "extend", "insert", "setdefault", "add", "pop")


def without_rubrics(
    code: dict[str, bytes], rubrics: list[Rubric], secrets: Collection[str]
) -> dict[str, bytes]:
    """Return `code`, which maps paths to file contents, with the marking rubrics taken out.

    Each `rubric=` argument becomes None. Elsewhere, the text of a rubric item becomes "Item N" if
    it stands next to its points. `secrets` are the item texts too distinctive to occur by chance,
    which are replaced even with no points next to them.
    """
    files = {}
    for path, content in code.items():
        try:
            files[path] = _EditedFile(path, content)
        except (SyntaxError, ValueError):
            continue  # It cannot have been run, and is searched like any other text.
    freed: set[str] = set()
    for file in files.values():
        file.drop_comments(rubrics)
        freed |= file.drop_rubric_arguments()
    _drop_unused(list(files.values()), freed)
    for file in files.values():
        file.replace_items(rubrics, secrets)
    return code | {path: file.content for path, file in files.items() if file.is_edited}


def _drop_unused(files: list["_EditedFile"], names: set[str]) -> None:
    """Delete from the files the definition of each of these names that no code uses.

    Repeat this for the names that the deleted definitions used.
    """
    done: set[str] = set()

    def is_unused(name: str) -> bool:
        return not any(file.reads(name) for file in files)

    while unused := sorted(filter(is_unused, names - done)):
        done.update(unused)
        for name in unused:
            for file in files:
                names = names | file.drop_definitions(name)


class _EditedFile:
    """A Python file, which is edited in place so that its other lines stay as they were."""

    def __init__(self, path: str, content: bytes) -> None:
        text = decode_code(path, content)
        text = re.sub(r"\A((?:.*\n)?[ \t]*#.*?coding[:=][ \t]*)[-\w.]+", r"\1utf-8", text)
        self.content = text.encode()
        self.is_edited = False
        self._tree = ast.parse(self.content)

    def drop_comments(self, rubrics: list[Rubric]) -> None:
        """Delete the comments that might reveal a rubric.

        These are comments that contain the word "rubric", and comments in or just above a statement
        that declares a question or one of its rubric items.
        """
        lines = self.content.decode().split("\n")
        tokens = tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline)
        comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
        whole_lines = {number for number in comments if lines[number - 1].lstrip().startswith("#")}
        doomed = {number for number, token in comments.items() if "rubric" in token.string.lower()}
        for number in sorted(whole_lines):  # A comment may run on.
            if number - 1 in doomed & whole_lines:
                doomed.add(number)
        for statement in _statements_around(self._tree, self._marking_nodes(rubrics)):
            doomed.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
        for number in sorted(whole_lines, reverse=True):
            if number + 1 in doomed:
                doomed.add(number)
        for number in sorted(doomed & comments.keys(), reverse=True):
            code = lines[number - 1][: comments[number].start[1]].rstrip()
            lines[number - 1 : number] = [code] if code else []
            self.is_edited = True
        self.content = "\n".join(lines).encode()
        self._tree = ast.parse(self.content)

    def _marking_nodes(self, rubrics: list[Rubric]) -> list[ast.AST]:
        """List the file's syntax nodes that declare a question, or hold an item of `rubrics`."""
        questions = [node for node in ast.walk(self._tree) if _is_a_question(node)]
        return [*questions, *_items_in(self._tree, rubrics)]

    def drop_rubric_arguments(self) -> set[str]:
        """Change each question's `rubric=` argument to None.

        Return the names of the variables that the old arguments used.
        """
        values = []
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Call) and _is_a_question(node):
                values += [keyword.value for keyword in node.keywords if keyword.arg == "rubric"]
        self._replace(dict.fromkeys(values, "None"))
        return set().union(*map(_names_in, values))

    def reads(self, name: str) -> bool:
        """Say whether `name` is used anywhere in the file, other than in its own definition."""
        others = [statement for statement in self._tree.body if _defined(statement) != {name}]
        return any(name in _names_in(statement) for statement in others)

    def drop_definitions(self, name: str) -> set[str]:
        """Delete the statements that define or import a name, and return the names they used."""
        edits: dict[ast.stmt | ast.expr, str] = {}
        freed = set()
        for statement in self._tree.body:
            if isinstance(statement, ast.ImportFrom):
                dropped = [
                    alias for alias in statement.names if name == (alias.asname or alias.name)
                ]
                freed |= {alias.name for alias in dropped}
                statement.names = [alias for alias in statement.names if alias not in dropped]
                if dropped:
                    edits[statement] = ast.unparse(statement) if statement.names else ""
            elif _defined(statement) == {name}:
                freed |= _names_in(statement)
                edits[statement] = ""
        self._replace(edits)
        return freed

    def replace_items(self, rubrics: list[Rubric], secrets: Collection[str]) -> None:
        """Hide the rubrics in this file by replacing each item's text with "Item N".

        An item's text is replaced only where it is written beside its points, unless the text is in
        `secrets`: then every string equal to it is replaced. The points are kept, since code may
        add them up.
        """
        if not self._marking_nodes(rubrics):
            return  # It may be code for students, which needs its strings.
        items = list(chain(*rubrics))
        nodes = [node for node in ast.walk(self._tree) if isinstance(node, ast.Constant)]
        found = list(_items_in(self._tree, rubrics))
        found += [node for node in nodes if _string(node) in secrets]
        self._replace({node: f'"Item {items.index(_string(node)) + 1}"' for node in found})

    def _replace(self, edits: dict[ast.stmt | ast.expr, str]) -> None:
        """Replace the source code of each node in `edits` with the text given for that node.

        A comment just after the old code on its line is deleted. If a top-level statement is
        replaced with nothing, the comment lines above it are deleted too.
        """
        lines = self.content.splitlines(keepends=True)
        starts = [0]
        for line in lines:
            starts.append(starts[-1] + len(line))
        content, done = b"", 0
        for node in sorted(edits, key=lambda node: (node.lineno, node.col_offset)):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            start = starts[first - 1] + node.col_offset
            if start < done:  # It lies within the last one.
                continue
            if not edits[node] and not node.col_offset:
                while first > 1 and lines[first - 2].startswith(b"#"):
                    first -= 1
                start = max(starts[first - 1], done)
            content += self.content[done:start] + edits[node].encode()
            done = starts[(node.end_lineno or first) - 1] + (node.end_col_offset or 0)
            if comment := re.compile(rb"([ \t,)\]}]*?)[ \t]*#[^\r\n]*").match(self.content, done):
                content, done = content + comment[1], comment.end()
            elif not edits[node] and self.content[done:].lstrip(b" ").startswith(b";"):
                content += b"pass"
        if edits:
            self.content, self.is_edited = content + self.content[done:], True
            self._tree = ast.parse(self.content)


def _string(node: ast.AST | None) -> str:
    """Return the text of a string literal, or an empty string for any other node."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _is_a_question(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "question"


def _statements_around(tree: ast.AST, nodes: list[ast.AST]) -> list[ast.stmt]:
    """Find the innermost statement around each node."""
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    statements = []
    for node in nodes:
        while not isinstance(node, ast.stmt):
            node = parents[node]
        statements.append(node)
    return statements


def _items_in(tree: ast.AST, rubrics: list[Rubric]) -> Iterator[ast.expr]:
    """Yield each string literal in `tree` that spells out an item of one of the `rubrics`.

    The string must be a key of a rubric's dict, or be in the same tuple, list, dict or call as the
    item's points, as in `("Labels the axes", 2)`.
    """
    items = [item for item in chain(*rubrics) if item]
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict) and _is_rubric(node, items):
            yield from filter(None, node.keys)
        parts = _parts(node)
        for part in parts:
            if (text := _string(part)) in items:
                points = [rubric[text] for rubric in rubrics if text in rubric]
                if any(_literal(other) in points for other in parts):
                    yield part


def _parts(node: ast.AST) -> list[ast.expr]:
    """List the items of a tuple or list, the values of a dict, or the arguments of a call."""
    match node:
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Dict(values=parts):
            return parts
        case ast.Call(args=arguments, keywords=keywords) if not _is_a_question(node):
            return [*arguments, *(keyword.value for keyword in keywords)]
    return []


def _literal(node: ast.expr) -> object:
    """Return the value of a literal expression, or None if it is not one."""
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None


def _is_rubric(node: ast.Dict, items: list[str]) -> bool:
    """Say whether a dict literal is a rubric, such as `{"Labels the axes": 2}`.

    Every key must be one of the texts in `items`, and every value must be a constant.
    """
    are_items = all(_string(key) in items for key in node.keys)
    are_points = all(isinstance(value, ast.Constant | ast.UnaryOp) for value in node.values)
    return bool(node.keys) and are_items and are_points


def _names_in(node: ast.AST) -> set[str]:
    """Return every name that a node uses, including attribute names: `a.b` gives `a` and `b`.

    Attributes are included because `b` may be a global of the module `a`.
    """
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            names.add(part.id)
        elif isinstance(part, ast.Attribute):
            names.add(part.attr)
        elif isinstance(part, ast.alias) and part.asname:
            names.add(part.name)
    return names


def _defined(statement: ast.stmt) -> set[str]:
    """Return the names of the variables, functions or classes that a statement sets or changes.

    A statement that does something else, such as printing, is represented in the set by "".
    """
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=targets):
            return {_root(target) for target in targets}
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            return {_root(target)}
        case ast.Expr(ast.Call(ast.Attribute(value=value, attr=attr))) if attr in _CHANGING_METHODS:
            return {_root(value)}
        case ast.For(body=body, orelse=orelse) | ast.If(body=body, orelse=orelse):
            return set().union(*map(_defined, body + orelse))
        case ast.With(body=body):
            return set().union(*map(_defined, body))
    return {""}


def _root(target: ast.expr) -> str:
    """Return the name of the variable being indexed: "table" for `table["a"][0]`.

    A bare variable gives its own name. Anything else, such as `f()[0]`, gives "".
    """
    while isinstance(target, ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else ""
