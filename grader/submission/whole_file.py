"""Compiles programs that run a file from top to bottom, for a function whose slice fails."""

import ast
from dataclasses import replace

from grader.runner.protocol import Program
from grader.submission.compiled import Compiled
from grader.submission.definition import Definition
from grader.submission.module import Module
from grader.submission.names import Import, attributes_in, variables_in
from grader.submission.project import Project


def compile_whole_files(project: Project, definition: Definition) -> list[Compiled]:
    """Compile programs that get the student's function by running a whole file.

    One runs the file that defines the function. Another may run a script that imports that file,
    since the script may set up something that the function needs. They are listed in the order in
    which to try them.
    """
    return [_compile(project, definition, script) for script in _scripts(project, definition)]


def may_differ(project: Project, sliced: Compiled) -> bool:
    """Say whether a function might behave differently if its whole file is run, not its slice.

    If unsure, return True. A False answer just saves time: when the slice fails its checks, the
    whole file is then not tried.
    """
    used = sliced.attributes.union(*sliced.names.values())
    if "__name__" in used or sliced.program.imports.packaged:
        return True
    involved = [project.module(path) for path in sliced.names]
    for module in dict.fromkeys([*involved, *_scripts(project, sliced.definition)]):
        effects = module.side_effects
        if effects.indirect or effects.altered & used:
            return True
        names = sliced.names.get(module.path, {sliced.definition.name})
        if not all(effects.is_settled(name) for name in names):
            return True
        if "*" in effects.binders and _defined_twice(names, involved):
            return True
    return False


def _defined_twice(names: set[str], modules: list[Module]) -> bool:
    """Say whether any of `names` is defined, and not just imported, in two or more `modules`.

    `import *` might then replace one definition with the other.
    """
    for name in names:
        binders = [module.bindings[name] for module in modules if name in module.bindings]
        if sum(not isinstance(binder, Import) for binder in binders) > 1:
            return True
    return False


def _scripts(project: Project, definition: Definition) -> list[Module]:
    """List the files that may be run from top to bottom to get the student's function.

    They are the file that defines the function, and at most one script that imports that file. Such
    a script may set up something that the function needs.
    """
    module = definition.module
    package_user = project.imports_around(module, definition.name).script
    if package_user is not module:
        return [package_user, module]
    for other in project.candidates:
        imports = project.imports_around(other)
        if imports.script is not module and module.path in imports.files:
            return [module, imports.script]
    return [module]


def _compile(project: Project, definition: Definition, script: Module) -> Compiled:
    """Compile a program that runs all of `script`, and then finds the student's function by name.

    The script may define the function itself, or import it.
    """
    name, earlier = definition.name, definition.earlier_places()
    others = [definition.module, *(project.module(path) for path, _ in earlier.values())]
    imports = project.imports_from(script, others)
    statements = {}
    for path, module in imports.files.items():
        as_script = module is script or path in imports.run_by_magic
        statements[path] = module.compile_all(as_script=as_script)
    home = definition.module
    is_from_a_package = home.path in imports.packaged and imports.origin(script.path, name)
    is_in_script = is_from_a_package or name in script.side_effects.binders
    if is_in_script and script.path not in definition.namesakes:
        home = script
    makers = [s for s in home.side_effects.binders.get(name, []) if not _calls(s, name)]
    if makers and not isinstance(makers[-1], ast.ImportFrom):
        definition = replace(definition, module=home, statement=makers[-1])
    modules = list(imports.files.values())
    set_by_calls = set().union(*(module.side_effects.declared_global for module in modules))
    program = Program(
        home.path,
        name,
        statements,
        imports.table(statements),
        [],
        script=script.path,
        set_by_calls=sorted(set_by_calls),
        earlier=earlier,
        title=definition.title,
    )
    used = _reachable(modules, name)
    for _, earlier_name in earlier.values():
        used |= _reachable(modules, earlier_name)
    return Compiled(definition, program, dict.fromkeys(statements, used), set())


def _calls(statement: ast.stmt, name: str) -> bool:
    """Say whether a statement stores the result of calling `name`, as `f = f(X)` does."""
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Call) and getattr(value.func, "id", None) == name


def _reachable(modules: list[Module], name: str) -> set[str]:
    """Return `name` and every name that its value may depend on in these modules.

    If a statement may set `name`, every variable and attribute in that statement is included. The
    search is then repeated for each of those.
    """
    found, pending, seen = {name}, [name], set()
    while pending:
        name = pending.pop()
        for module in modules:
            for statement in module.side_effects.binders.get(name, []):
                if statement not in seen:
                    seen.add(statement)
                    new = (variables_in(statement) | attributes_in(statement)) - found
                    found |= new
                    pending += new
    return found
