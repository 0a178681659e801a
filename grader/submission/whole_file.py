"""Programs that run a file from top to bottom, for a function that its slice does not make."""

import ast
from dataclasses import replace

from grader.runner.protocol import Program, Statement
from grader.submission.compiled import Compiled, Links, earlier_places
from grader.submission.definition import Definition
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.project import Project, imported_modules


def may_differ(project: Project, sliced: Compiled) -> bool:
    """Whether running the file might give another function than the slice does.

    It errs toward yes. A no only spares work that is simply wrong the wait for its script.
    """
    used = sliced.attributes.union(*sliced.names.values())
    involved = [project.module(path) for path in sliced.names]
    for module in dict.fromkeys([*involved, *_scripts(project, sliced.definition.module)]):
        effects = module.side_effects
        if effects.indirect or effects.altered & used or "__name__" in used:
            return True
        names = sliced.names.get(module.path, {sliced.definition.name})
        if not all(effects.is_settled(name) for name in names):
            return True
        if "*" in effects.binders and _defined_twice(names, involved):
            return True
    return False


def _defined_twice(names: set[str], modules: list[Module]) -> bool:
    """In two files, so that an `import *` may put one in place of the other."""
    for name in names:
        binders = [module.bindings[name] for module in modules if name in module.bindings]
        if sum(not isinstance(binder, Import) for binder in binders) > 1:
            return True
    return False


def compile_whole_files(project: Project, definition: Definition) -> list[Compiled]:
    return [_read(project, definition, script) for script in _scripts(project, definition.module)]


def _scripts(project: Project, module: Module) -> list[Module]:
    """The file itself, and one that imports it and so may set it up."""
    for other in project.candidates:
        if other is not module and module in project.with_imported([other]):
            return [module, other]
    return [module]


def _read(project: Project, definition: Definition, script: Module) -> Compiled:
    links = Links(project)
    steps: dict[str, list[Statement]] = {}
    earlier = earlier_places(definition)
    pending = [(path, False) for path, _ in earlier.values()]
    pending += [(definition.module.path, False), (script.path, True)]
    while pending:
        path, as_script = pending.pop()
        if path not in steps:
            module = project.module(path)
            steps[path] = module.every_step(as_script=as_script)
            pending += _imported(module, links)
    name = definition.name
    home = script if name in script.side_effects.binders else definition.module
    makers = [s for s in home.side_effects.binders.get(name, []) if not _calls(s, name)]
    if makers and not isinstance(makers[-1], ast.ImportFrom):
        definition = replace(definition, module=home, statement=makers[-1])
    modules = [project.module(path) for path in steps]
    set_by_calls = sorted(set().union(*(m.side_effects.declared_global for m in modules)))
    program = Program(
        home.path,
        name,
        steps,
        dict(links.by_file),
        [],
        script=script.path,
        set_by_calls=set_by_calls,
        earlier=earlier,
        title=definition.title,
    )
    used = _reachable(modules, name).union(*(_reachable(modules, n) for _, n in earlier.values()))
    return Compiled(definition, program, dict.fromkeys(steps, used), set())


def _imported(module: Module, links: Links) -> list[tuple[str, bool]]:
    """The student's files that it may load, and whether each is run as a script."""
    found = []
    for node in module.side_effects.imports:
        for dotted in imported_modules(node):
            way = links.follow(module.path, dotted)
            found += [(path, dotted.startswith("./")) for path in way]
            if way and isinstance(node, ast.ImportFrom):
                children = [links.submodule(way[-1], alias.name) for alias in node.names]
                found += [(child, False) for child in children if child]
    return found


def _calls(statement: ast.stmt, name: str) -> bool:
    """As `predict = predict(theta, X)` does, which makes no function."""
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Call) and getattr(value.func, "id", None) == name


def _reachable(modules: list[Module], name: str) -> set[str]:
    """Every name that is mentioned by whatever might bind this one, and so on."""
    found, pending, seen = {name}, [name], set()
    while pending:
        name = pending.pop()
        for module in modules:
            for statement in module.side_effects.binders.get(name, []):
                if statement not in seen:
                    seen.add(statement)
                    new = _mentioned(statement) - found
                    found |= new
                    pending += new
    return found


def _mentioned(statement: ast.stmt) -> set[str]:
    words = (getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(statement))
    return set(filter(None, words))
