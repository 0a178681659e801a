"""What a task takes, returns and sets, and which tasks are called before it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.checks.case import ATTRIBUTE, Case
from grader.errors import AuthorError
from grader.values.kinds import Kind, is_kind

KINDS = (
    "a shape such as (), (3,) or (None, 2); a type such as int, str, list[str] or pd.DataFrame; "
    "an ArrayOf; a dict or a list of these; or a function of the case that gives one"
)


@dataclass(frozen=True, eq=False)
class Signature:
    """How a task's function is called, and the shape or type of each of its results."""

    name: str
    parameters: Sequence[str]
    takes: Sequence[str]  # for each parameter, its name in a case
    returns: Mapping[str, Kind]
    sets: Mapping[str, Kind] = field(default_factory=dict)  # attributes, or else arguments
    keywords: tuple[str, ...] = ()  # the last parameters, which are passed by name
    after: tuple["Signature", ...] = ()  # in order, with all that those come after
    owner: str | None = None  # the class, of a class and of its methods
    method: tuple[str, ...] = ()  # its name and aliases, if it is a method
    methods: dict[str, "Signature"] = field(default_factory=dict)  # a class's, as they are declared
    optional: frozenset[str] = frozenset()  # of `takes`, those that a case may leave out

    @cached_property
    def returned(self) -> list[str]:
        """The names of the results that the function returns, in order."""
        return list(self.returns)

    @cached_property
    def kept(self) -> tuple[int, ...]:
        """The positions of the function's results that stay in the worker and are not sent back.

        These are the results whose declared type is `object`.
        """
        return tuple(i for i, kind in enumerate(self.returns.values()) if kind is object)

    @cached_property
    def parts(self) -> list[str]:
        """The names of the task's results: the values that it returns or sets.

        Results that are declared with the type `object` are left out.
        """
        return [name for name, kind in {**self.returns, **self.sets}.items() if kind is not object]

    @cached_property
    def inputs(self) -> list[str]:
        """The names of the inputs that a call of this task may take from a case.

        This includes the inputs of any tasks that are called first to prepare the call.
        """
        inputs: list[str] = []
        for task in (*self.after, self):
            inputs += task.takes
        return list(dict.fromkeys(inputs))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the task is a simple function, which takes positional arguments and returns data.

        Such a function also needs no earlier task to be called first, and alters no argument.
        """
        is_by_name = self.keywords or self.optional
        return not (self.owner or self.after or self.sets or is_by_name or self.kept)

    @cached_property
    def required(self) -> set[str]:
        """The names of the inputs that a case may not leave out."""
        return set(self.takes) - self.optional

    @cached_property
    def _by_case(self) -> dict[str, Kind]:
        """The results whose shape or type varies from case to case, each with its declaration."""
        declared = {**self.returns, **self.sets}
        return {part: kind for part, kind in declared.items() if depends_on_case(kind)}

    @property
    def constructor(self) -> "Signature":
        """The signature of the `__init__` of this task's class. Only for a class or a method."""
        return next(task for task in (self, *self.after) if task.name == self.owner)

    def reaches(self, other: "Signature") -> bool:
        """Say whether the program loaded for this task also includes the `other` task's code.

        It does if `other` is this task, is a task that is called before this one, or belongs to the
        same class as one of those.
        """
        for task in (self, *self.after):
            if other.name == task.name or (other.owner and other.owner == task.owner):
                return True
        return False

    def arguments(self, values: Mapping[str, Any]) -> list[Any]:
        """List the arguments for a call, with None for each optional one that is left out."""
        try:
            return [values.get(n) if n in self.optional else values[n] for n in self.takes]
        except KeyError as error:
            raise AuthorError(
                f"{self.name} takes {error.args[0]}, which the check's generator must give, "
                "unless the task lists it in optional=[…]"
            ) from None

    def keywords_for(self, given: Collection[str]) -> tuple[str, ...]:
        """List the keywords by which to pass a call's last arguments, with "" for any omitted.

        `given` names the inputs that the case has. Every argument after an omitted one must be
        passed by keyword: for `f(a, b=1, c=2)` with `a` and `c` given, the result is `("", "c")`.
        """
        keywords: list[str] = []
        for parameter, name in zip(self.parameters, self.takes, strict=True):
            if name not in given:
                keywords.append("")
            elif keywords or parameter in self.keywords:
                keywords.append(parameter)
        return tuple(keywords)

    def kind(self, part: str, case: Case) -> Kind:
        """Return the shape or type that the result called `part` must have on this case."""
        if part not in self._by_case:
            return self.returns[part] if part in self.returns else self.sets[part]
        kind = self._by_case[part](case)
        if type(kind) is tuple:
            return kind
        if isinstance(kind, int):
            raise AuthorError(f"the shape of {part} must be a tuple, such as ({kind},)")
        if not is_kind(kind):
            raise AuthorError(f"{part} is declared as {kind!r:.60}. It must be {KINDS}")
        return kind

    def has_only_shapes(self, case: Case) -> bool:
        """Say whether the task declares each of its results as an array shape, such as `(3, 2)`.

        Where the author gave a function that computes the shape, that function is called on `case`.
        """
        for part, kind in self.returns.items():
            try:
                declared = kind(case) if part in self._by_case else kind
            except AttributeError:  # That is an error only for a check that looks at it.
                continue
            if type(declared) is not tuple:
                return False
        return True

    def in_order(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the inputs in `given` that this task needs, in the order in which they are used.

        First come the arguments of any preparatory calls, such as a constructor's, then the task's
        own arguments, and last any attributes to set on the object.
        """
        names: list[str] = []
        for called in (*self.needed(given), self):
            names += called.takes
        if self.owner:
            names += [name for name in given if name.startswith(ATTRIBUTE)]
        return {name: given[name] for name in names if name in given}

    def needed(self, given: Collection[str]) -> list["Signature"]:
        """List the tasks that must be called before this one, such as `fit` before `predict`.

        `given` names the inputs that the case supplies. An earlier task is left out if it is needed
        only to compute inputs that are in `given`.
        """
        found, owners, wanted = [], {self.owner}, set(self.takes).difference(given)
        for earlier in reversed(self.after):
            if (earlier.owner and earlier.owner in owners) or wanted.intersection(earlier.returns):
                if earlier.is_replaced_by(given) and not earlier.required.issubset(given):
                    continue
                found.append(earlier)
                owners.add(earlier.owner)
                wanted = wanted.difference(earlier.returns) | set(earlier.takes).difference(given)
        return found[::-1]

    def is_replaced_by(self, given: Collection[str]) -> bool:
        """Say whether a case's inputs include every attribute that this method would set.

        If so, the case does not depend on the method working. `given` holds the names of the
        inputs, in which an attribute `x` appears as "self.x". Return False for a function, or for a
        method that sets no attribute.
        """
        return bool(self.method and self.sets) and all(f"self.{n}" in given for n in self.sets)

    def can_take(self, given: Collection[str]) -> bool:
        """Say whether this task can be called with only the inputs named in `given`.

        Earlier tasks that have to run first must get their inputs too, and their results count as
        inputs for later tasks.
        """
        available = set(given)
        for task in (*self.needed(given), self):
            if not available.issuperset(task.required):
                return False
            available.update(task.returns)
        return True


def depends_on_case(kind: Kind) -> bool:
    """Say whether a result's shape or type was declared as a function that takes the case.

    An example is `lambda case: case.X.shape`, as opposed to `(3,)` or `int`.
    """
    if type(kind) is tuple or isinstance(kind, type):
        return False
    return callable(kind) and type(kind).__module__ not in ("typing", "types")


def declare(
    name: str,
    takes: Sequence[str] | Mapping[str, str],
    returns: Mapping[str, Kind],
    sets: Mapping[str, Kind],
    *,
    after: Sequence[Signature],
    owner: str | None,
    method: tuple[str, ...] = (),
    optional: Sequence[str] = (),
) -> Signature:
    """Make a Signature from the arguments of `Assignment.task`, or raise AuthorError if invalid.

    For a class or a method, `owner` is the class's name. `method` is a method's name and aliases.
    """
    written = names(takes, "takes")
    if owner and written[:1] == ("self",):
        raise AuthorError("leave `self` out of takes")
    parameters = tuple(parameter for parameter in written if parameter != "*")
    keywords = written[written.index("*") + 1 :] if "*" in written else ()
    inputs = parameters
    if isinstance(takes, Mapping):
        inputs = tuple(takes[parameter] for parameter in parameters)
    _check_kinds(returns, "returns")
    _check_kinds(sets, "sets")
    for part, kind in sets.items():
        if part in returns or kind is object or not (owner or part in parameters):
            raise AuthorError(
                f"sets cannot hold {part}. It declares a method's attributes, or the arguments "
                "that a function changes in place, as data, and under other names than returns"
            )
    earlier: list[Signature] = []
    for task in after:
        earlier += [*task.after, task]
    by_parameter = dict(zip(parameters, inputs, strict=True))
    for parameter in names(optional, "optional"):
        if parameter not in by_parameter:
            raise AuthorError(f"optional names {parameter}, which must be in takes too")
    may_lack = frozenset(by_parameter[parameter] for parameter in optional)
    return Signature(
        name,
        parameters,
        inputs,
        returns,
        sets,
        keywords,
        tuple(dict.fromkeys(earlier)),
        owner,
        method,
        optional=may_lack,
    )


def names(written: Sequence[str] | Mapping[str, str], argument: str) -> tuple[str, ...]:
    """Return an author's list of names as a tuple. Raise AuthorError if it is a single string.

    `argument` is the name of the parameter that the list was passed as, for the error message.
    """
    if isinstance(written, str):
        raise AuthorError(
            f'{argument} must be a list of names, not one string: {argument}=["{written}"]'
        )
    return tuple(written)


def _check_kinds(declared: Mapping[str, Kind], argument: str) -> None:
    if not isinstance(declared, Mapping):
        raise AuthorError(
            f'{argument} must map each name to its shape or type: {argument}={{"J": ()}}'
        )
    for part, kind in declared.items():
        if not (kind is object or depends_on_case(kind) or is_kind(kind)):
            raise AuthorError(
                f"{part} is declared as {kind!r:.60}. It must be {KINDS}; or `object`, for "
                "anything that is only handed back"
            )
