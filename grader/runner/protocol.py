"""The messages that pass between the runner and a worker.

The runner sends `Setup` once, `Load` for each program, and `Call` for each batch of calls. The
worker answers each with a `Reply`. A call is either a list of arguments, or a `Plan`: several steps
in a row, as when an object is made and then one of its methods is called.
"""

import socket
import struct
from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.values import codec

MEGABYTE = 1 << 20
MOST_OPEN_FILES = 64
MOST_THREADS = 200
LENGTH = struct.Struct("<Q")
SYNTAX_ERROR = "__syntax_error__"  # called by what takes the place of code that does not parse
RUN_PREFIX = "./"  # begins the module name in the import that a `%run` is compiled to
PRIVATE_PREFIX = "submission:"  # begins the name of a student's module that cannot have its own
NEEDED_STATEMENT = ("", 0)  # announced in place of a file and line, if it may not be left out
ITSELF = "self"  # the type of the Opaque that is sent when a method returns its own instance
NUMBERS = {np.ndarray, float, int}


class Hook:
    """The global names through which code added by the grader talks to the worker.

    The grader adds such code to a student's program to trace it, to try fixes, and to record its
    library calls.
    """

    CHOSEN = "__chosen__"  # the edits in force, by number
    EDITED = "__edited__"
    NUMPY = "__numpy__"  # for an edit, whatever the student has imported
    SEEN = "__seen__"
    MADE = "__made__"
    WORK = "__work__"
    LOOP = "__loop__"
    TURN = "__turn__"
    CALLING = "__calling__"  # These two are for library rules.
    PASSING = "__passing__"


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """The time, memory, output and disk space that student code may use."""

    seconds: float = 4  # of CPU time for one check, and as much again asleep
    cell_seconds: float = 20  # likewise, for one statement of a notebook, or one imported test
    memory_mb: int = 2048
    output_mb: float = 50  # printed by one call
    result_mb: float = 16  # returned by one call
    scratch_mb: int = 32  # of files written


class Statement(msgspec.Struct, array_like=True, frozen=True):
    """One top-level statement of a student's file, compiled."""

    code: bytes  # marshalled, and only ever sent towards the worker
    line: int
    binds: list[str]


# Where a stand-in that has no library gets its answers. "recording" is for the reference.
Source = Literal["key, or own", "key, or zeros", "zeros", "recording"]
SKETCH_WIDTH = 8
SINGLE_PRECISION = "~"  # begins the outline of a call with tensors


class StandIn(msgspec.Struct, frozen=True):
    """Instructions to replace a student's faulty helper with something that gives right answers."""

    task: str
    takes: Sequence[str]
    results: int
    source: Source
    library: str | None = None  # "module:function"
    method: tuple[str, ...] | None = None  # its spellings, if the helper belongs to a class
    attributes: Sequence[str] = ()  # those that the tasks of that class declare
    settings: int = 0  # how many arguments that class is made with


class HelperCall(msgspec.Struct, array_like=True, frozen=True):
    """A summary of one call of a helper, used to look up the reference's answer in the key."""

    task: str
    outline: str  # a digest of all but the arguments' numbers
    sketch: bytes  # SKETCH_WIDTH single-precision numbers for each array


class RecordedCall(msgspec.Struct, array_like=True, frozen=True):
    """One call that the reference made to a helper, and the encoded answer, as the key stores them.

    Stand-ins look up their answers in these records.
    """

    call: HelperCall
    answer: bytes


class Importable(msgspec.Struct, array_like=True, frozen=True):
    """One of the student's modules or packages."""

    path: str  # of its file, or "" for a package without an __init__.py
    folder: str | None = None  # of a package, as in "a/b/"


class TryBlock(msgspec.Struct, array_like=True, frozen=True):
    """The lines that a `try` covers, and the names of the exceptions that it handles."""

    first: int
    last: int
    catches: list[str]


class ImportTable(msgspec.Struct, frozen=True):
    """Tells a worker which of the student's files each module name means."""

    modules: dict[str, Importable]  # by dotted name
    renamed: list[str] = []  # top-level names that must stay free in sys.modules, for libraries
    packaged: list[str] = []  # the files that are parts of packages, and so run whole
    try_blocks: dict[str, list[TryBlock]] = {}  # by file; given only if there are packages


class Program(msgspec.Struct, frozen=True, eq=False):
    """The compiled statements that a worker runs to define one function, grouped by file."""

    path: str
    name: str
    modules: dict[str, list[Statement]]
    imports: ImportTable
    libraries: list[str]  # imported inside functions, so best loaded before the clock starts
    local_modules: list[str] = []  # the student's files that are imported inside functions
    imports_early: bool = False  # whether those files too are loaded before the clock starts
    # Whether an import goes on past an optional line that may fail only on this machine.
    imports_leniently: bool = False
    only_calculates: bool = False  # It plainly does nothing that another program could notice.
    script: str | None = None  # a file to run whole, before the function is looked up
    entry: str | None = None  # the script that imports the function's package, to be loaded first
    optional: dict[str, set[int]] = {}  # by file, lines that a slice runs but does not need
    set_by_calls: list[str] = []  # globals that the script's own functions assign
    stand_ins: dict[str, dict[str, list[StandIn]]] = {}  # file -> a function's or class's name
    earlier: dict[str, tuple[str, str]] = {}  # the file and name of each task that it comes after
    # Faulty ones among those, whose results the reference's replace; and whether each is still run.
    from_reference: dict[str, bool] = {}
    watched: tuple[str, ...] = ()  # the libraries and functions whose calls are to be noted
    title: str = ""  # such as Ridge.fit, where `name` is only the class
    # The student never meant it to be run, so it may not touch their files.
    is_a_guess: bool = False
    is_run_in_steps: bool = False  # The script's statements are sent later, one at a time.

    @property
    def runs_whole_files(self) -> bool:
        """Whether the program runs top-level code that its function does not need."""
        return bool(self.script or self.imports.packaged)


class Setup(msgspec.Struct, tag=True):
    """The first message to a worker: its limits, its folders and its files."""

    limits: Limits
    scratch: str
    folder: str | None  # where to run; without one, `files` are put in the scratch folder
    files: dict[str, bytes]
    guards: bool  # whether to refuse in Python what the sandbox would
    seeds_each_call: bool
    finds_stray_paths: bool = False  # Paths that lead out of its folder are looked for inside.


class Load(msgspec.Struct, tag=True):
    """A request that a worker load a program, and store the resulting function as number `slot`."""

    slot: int
    program: Program
    seconds: float  # A whole file's statements are begun only within this time.
    leave_out: list[tuple[str, int]]  # statements that stopped an earlier worker


Resource = Literal["disk", "memory", "descriptors", "threads"]


class ResourceTest(msgspec.Struct, tag=True):
    """A request to test that a worker can use its full allowance of a resource, such as memory."""

    resource: Resource


class Evaluate(msgspec.Struct, tag=True, frozen=True):
    """An action that tells a worker to call the function and send back its result."""

    arrays_as: Literal["arrays", "matrices", "tables"] = "arrays"
    as_globals: tuple[str, ...] = ()  # The last arguments are put in these, and not passed.
    own_functions: tuple[tuple[int, str], ...] = ()  # Each is passed at that position, by name.


class Keep(msgspec.Struct, tag=True, frozen=True):
    """Tells a worker to make a call that creates or uses an object, and to keep that object.

    Later calls depend on the object's state, so such a call is never answered from a cache.
    """


class Minimise(msgspec.Struct, tag=True, frozen=True):
    """Tells a worker to find the value of one argument that minimises the function's result.

    `position` says which argument. If the function returns several results, the first is minimised.
    The worker sends back the argument's best value.
    """

    position: int


class CountLines(msgspec.Struct, tag=True, frozen=True):
    """An action that tells a worker to count the lines of student code that a call runs."""


class ListCalls(msgspec.Struct, tag=True, frozen=True):
    """Tells a worker to report the arguments with which a student's function calls a callback.

    The callback is a function that is passed to the student's function, as argument number
    `position`.
    """

    position: int


class WorkLimit(msgspec.Struct, frozen=True):
    """Limits on how many expressions one call may evaluate, and how often a loop may repeat.

    They apply when a call is traced, or is run with a trial change to the student's code.
    """

    work: int  # roughly, the expressions that it evaluates
    turns: int  # of one `while` loop


class Watch(msgspec.Struct, tag=True, frozen=True):
    """Tells a worker to record the values of expressions while it makes a call.

    The worker sends back those values as an encoded `Watched` object.
    """

    action: Evaluate
    work_limit: WorkLimit


class TrialEdit(msgspec.Struct, array_like=True, frozen=True):
    """A small change to the student's code that may fix it, which a worker can switch on."""

    number: int  # by which the rewritten program knows it
    expression: bytes = b""  # marshalled code, if the change replaces an expression
    has_a_comprehension: bool = False


class WithEdits(msgspec.Struct, tag=True, frozen=True):
    """An instruction to a worker to try out possible fixes to the student's code, one per call.

    Call number `i` is made with the edits `trials[i]` switched on.
    """

    action: Evaluate | Keep | Minimise | CountLines | ListCalls
    trials: Sequence[Sequence[TrialEdit]]
    work_limit: WorkLimit


Action = Evaluate | Keep | Minimise | CountLines | ListCalls | Watch | WithEdits


class Observation(msgspec.Struct, array_like=True):
    """A record of the values that one expression or variable had during a traced call.

    `first`, `last`, `nan` and `inf` are positions in the sequence of all the values recorded during
    the call. They say when this expression was first evaluated, was last evaluated, first held NaN,
    and first held infinity.
    """

    first: int
    last: int = 0
    count: int = 0
    type: str = ""
    shape: tuple[int, ...] | None = None  # the last time, if it was numbers
    nan: int = 0  # when it first held one
    inf: int = 0
    values: list[str] = []  # a variable's first and last
    keys: list[str] = []  # of a dict or a table
    was_empty: bool = False  # or zero, at any time


class Warned(msgspec.Struct, array_like=True):
    """A warning that a library gave during a traced call."""

    site: int  # the last expression that had been worked out
    message: str


class Watched(msgspec.Struct):
    """What was recorded during one call of a student's function, for use in feedback.

    It holds the values that each expression took, and says whether a limit stopped the call early.
    """

    observations: dict[int, Observation]  # by site
    work: int
    is_cut_short: bool
    endless: int | None  # the loop that used up its turns
    warned: Warned | None = None  # the first


class Call(msgspec.Struct, tag=True):
    """A request to call a loaded program's function, once for each item of `arguments`."""

    slot: int
    action: Action
    arguments: Sequence[bytes]  # an encoded argument list, or plan, for each call


Operation = Literal[
    "call",
    "get",  # an attribute
    "set",
    "operate",  # Apply the operator that `method` names, such as "mul", to the arguments.
    "keep",  # the argument, for later steps
    "run",  # the first argument, an author's function, with the student's function or instance
    "differentiate",  # the call, by the inputs that the first argument names
    "describe weights",  # of the reference's module, for a key
    "give weights",
]


class PlanStep(msgspec.Struct, frozen=True, omit_defaults=True):
    """One operation for a worker to perform: a call, or reading or setting an attribute.

    The worker stores the results under `number`, so that later steps can use them through a Handle.
    """

    number: int
    task: str
    arguments: bytes  # an encoded list
    keywords: tuple[str, ...] = ()  # for the last of the arguments; "" for one to leave out
    on: tuple[int, int] | None = None  # the object, as a Handle's step and index
    operation: Operation = "call"
    method: tuple[str, ...] = ()  # its spellings; without any, the object itself is called
    results: int = 1
    kept: tuple[int, ...] = ()  # results that are not sent
    attributes: tuple[str, ...] = ()  # sent afterwards
    altered: tuple[tuple[str, int], ...] = ()  # arguments that are sent afterwards, by position
    may_fail: bool = False


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call that needs several steps, such as making an object and then calling its method.

    The last step is the call to be graded, and the earlier steps prepare for it.
    """

    steps: tuple[PlanStep, ...]
    repeat: int = 0  # tells apart calls that are otherwise the same
    # Of the global generators: from the call, the same for every call, or not at all.
    seed: Literal["own", "common", "none"] = "own"
    only_numbers: bool = False  # Every result is declared by a shape.


class Probe(msgspec.Struct, array_like=True, frozen=True):
    """What the reference's module gave when all its pieces of one shape had equal values."""

    unit: int  # the side of a piece
    seed: int  # of the values
    output: list[float]  # a fingerprint
    gradients: bytes  # a fingerprint for each piece, in single precision


class Roles(msgspec.Struct, frozen=True):
    """The reference's parameters, and how to recognise the part that each of them plays.

    A key stores this in each case of a method of an `nn.Module`.
    """

    shapes: dict[str, tuple[int, ...]]
    starts: dict[str, float | None]  # the value of each that begins as all 0 or all 1
    used: list[str]  # those that a student's module must have too
    width: int  # the usual length of a matrix's rows
    call: bytes = b""  # the encoded PlanStep with which the module is probed
    probes: list[Probe] = []


class WeightsMisfit(msgspec.Struct, frozen=True):
    """Why a module could not be given the reference's weights. Each list has names and shapes."""

    missing: list[str]
    spare: list[str]
    unregistered: list[str]  # attributes that hide weights from `parameters()`
    is_a_module: bool = True


ErrorKind = Literal[
    "error",  # an ordinary exception
    "undefined",  # The program made no function of that name.
    "forbidden",  # by the guards, or by the kernel
    "import",  # of something that is not here
    "memory",
    "output",  # too much of it
    "result",  # that cannot be sent
    "grader",  # The grader's own code failed to convert a value.
]


class ErrorOrigin(msgspec.Struct, frozen=True):
    """The module that raised an exception, or in which a name was not found."""

    module: str
    lacks: Literal["", "module", "submodule", "attribute"] = ""
    owner: str = ""  # the module or class that lacks `name`
    name: str = ""
    is_like_another: bool = False  # The owner has a similar name, so this may be a typing slip.
    old_habit: bool = False  # Earlier releases allowed what was done.


class Raised(msgspec.Struct, frozen=True):
    """An exception from student code, described as plain data."""

    type: str
    message: str
    kind: ErrorKind = "error"
    frames: list[tuple[str, int]] = []  # the student's own, outermost first
    name: str | None = None  # that was not defined
    because: "Raised | None" = None  # why the statement that defines it failed
    bases: list[str] = []  # the names of its class, and of those above it
    earlier: str | None = None  # the task that raised it, while the call was being prepared
    near: str | None = None  # in a watched call, the known name that is most like `name`
    origin: ErrorOrigin | None = None
    refused: str = ""  # which of the guards' ACTIONS was refused
    misfit: WeightsMisfit | None = None
    layer: str = ""  # the PyTorch layer that raised it, and the shapes that it was given

    def root(self) -> "Raised":
        """Return the first exception in this one's chain of causes, or itself if it has none."""
        cause = self
        while cause.because:
            cause = cause.because
        return cause


class LibraryCall(msgspec.Struct, array_like=True, frozen=True):
    """A record that student code called a function which a library rule covers."""

    rule: str  # one of the program's `watched`
    function: str
    task: str  # whose step of a plan was running; none for a plain call
    frames: tuple[tuple[str, int], ...]  # the student's own, innermost first


class Outcome(msgspec.Struct, array_like=True, frozen=True):
    """What one call gave: its result or its exception, with its output and side effects."""

    value: Any = None
    raised: Raised | None = None
    printed: str = ""
    changed: list[int] = []  # positions of arguments altered in place
    stood_in: list[str] = []  # tasks whose stand-ins answered in this call
    left: dict[str, Any] = {}  # the attributes and arguments that the task sets
    work: int = 0  # of a rewritten program
    libraries: list[LibraryCall] = []
    chained_assignment: bool = False  # pandas ignored one, where an earlier release would not
    unanswered: list[str] = []  # tasks whose stand-ins lacked a right answer in this call
    recorded: list[RecordedCall] = []  # by the reference's stand-ins


class Reply(msgspec.Struct, array_like=True):
    """A worker's answer to one request."""

    outcomes: list[Outcome]
    cpu_seconds: float
    reached: tuple[str, int] | None = None  # a statement of a whole file; more replies follow
    shortages: list[Resource] = []  # that errors since the last reply seem to show
    asks: HelperCall | None = None  # The worker waits for the answer; more replies follow.


def frame(message: Any) -> bytes:
    """Encode a message, with its length in front, ready to be sent over a socket."""
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def read_frame(connection: socket.socket) -> bytes | None:
    """Wait for one message from the runner and return it, or None if the runner has gone."""
    header = _read(connection, LENGTH.size)
    return header and _read(connection, LENGTH.unpack(header)[0])


def _read(connection: socket.socket, size: int) -> bytes | None:
    chunks = []
    while size:
        if not (chunk := connection.recv(size)):
            return None
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


decode = codec.decoder(list[Any] | Plan).decode
encode = msgspec.msgpack.Encoder().encode


def is_numbers(call: list[Any] | Plan) -> bool:
    """Say whether a call is a plain list of arguments, each of which is an array or a number."""
    return isinstance(call, list) and NUMBERS.issuperset(map(type, call))


def adapted(
    call: bytes, adapt: Callable[[list[Any]], list[Any]], method: tuple[str, ...] = ()
) -> bytes:
    """Decode a call, replace its arguments with `adapt(arguments)`, and encode it again.

    If the call has several steps, such as making an object and then calling a method, only the last
    step changes. `method`, if not empty, replaces the names under which that step looks for its
    method.
    """
    plan = decode(call)
    if isinstance(plan, list):
        return codec.encode(adapt(plan))
    *earlier, last = plan.steps
    arguments = codec.encode(adapt(codec.decode(last.arguments)))
    last = replace(last, arguments=arguments, method=method or last.method)
    return encode(replace(plan, steps=(*earlier, last)))
