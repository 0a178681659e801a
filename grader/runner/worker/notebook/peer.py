"""One end of the conversation between the tester and the student's worker.

Data is copied, and `twins` keeps the copies alike. Any other object stays where it is, and the
other end gets a proxy for it. The two ends take turns: while one waits for an answer, it serves the
other's requests, such as callbacks.
"""

import builtins
import copy
import io
import operator
import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from typing import Any

import msgspec

from grader.runner.protocol import Raised
from grader.runner.worker.notebook import proxies, twins
from grader.runner.worker.notebook.proxies import Description, Proxy
from grader.values import exact
from grader.values.special import NotPlain

Exchange = Callable[[bytes], bytes]  # sends a message, and waits for the next
RAISED = "_raised_by_student"  # the attribute of an exception that says where it came from
_MOST_PRINTED = 1 << 20  # characters
_MOST_WARNINGS = 20
_BUILT_IN = ("len", "iter", "next", "repr", "str", "hash", "bool", "int", "float", "dir", "abs")
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in proxies.OPERATORS},
    **{name: getattr(builtins, name) for name in (*_BUILT_IN, "complex", "round", "format")},
    **{name: getattr(operator, name) for name in ("getitem", "setitem", "delitem", "contains")},
    **{name: getattr(operator, name) for name in ("neg", "pos", "invert", "index")},
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "getattr": getattr,
    "setattr": setattr,
    "enter": lambda manager: manager.__enter__(),
    "exit": lambda manager, *_: manager.__exit__(None, None, None),
    "call": lambda function, /, *arguments, **keywords: function(*arguments, **keywords),
}


class Question(msgspec.Struct, tag=True, array_like=True):
    """A request that the other end carry out one operation, such as "call" or "getattr"."""

    operation: str
    arguments: list[Any]
    keywords: dict[str, Any]
    context: Any = None  # what should hold during a call, such as the state of a generator
    twins: list[Any] = []  # those that have been altered
    begins_a_test: bool = False


class Answer(msgspec.Struct, tag=True, array_like=True):
    """The result of an operation, or the exception that it raised."""

    value: Any = None
    error: list[Any] | None = None  # its class, its arguments and its text
    raised: Raised | None = None
    printed: str = ""
    warned: list[tuple[Description, str]] = []
    changed: list[tuple[int, Any]] = []  # the arguments that were altered in place
    same_as: int | None = None  # The result is this very argument.
    context: Any = None
    twins: list[Any] = []


_decode = msgspec.msgpack.Decoder(Question | Answer).decode
_encode = msgspec.msgpack.Encoder().encode


class Peer:
    """Asks the other worker to carry out operations, and carries out those that it asks for."""

    sends_views = False  # A test's view may be the inputs in an array that also holds the answers.

    def __init__(self, exchange: Exchange, own_twins: twins.Twins) -> None:
        self._exchange = exchange
        self._twins = own_twins
        self._begins_a_test = False
        self._own: dict[int, Any] = {}  # objects that the other end has proxies for, by number
        self._numbers: dict[int, int] = {}  # by id
        self._proxies: dict[int, Proxy] = {}
        self.classes = proxies.Classes(self)

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Have the other end carry out an operation. Return its result, or raise its exception."""
        altered = self.altered_twins()
        question = Question(
            operation,
            [self.pack(value) for value in arguments],
            {name: self.pack(value) for name, value in keywords.items()},
            self.context_to_send() if operation == "call" else None,
            altered,
            self._begins_a_test,
        )
        self._begins_a_test = False
        message = _decode(self._exchange(_encode(question)))
        while isinstance(message, Question):
            message = _decode(self._exchange(_encode(self._answer(message))))
        return self._result(message, [*arguments, *keywords.values()])

    def serve(self, content: bytes) -> bytes:
        """Carry out the operation that a message asks for, and return the message that answers."""
        question = _decode(content)
        assert isinstance(question, Question)
        if question.begins_a_test:
            self._twins.forget()
        return _encode(self._answer(question))

    def forget_twins(self) -> None:
        """Stop keeping the copies that were made so far alike, at both ends."""
        self._twins.forget()
        self._begins_a_test = True

    def altered_twins(self) -> list[Any]:
        """Pack the twins that have been altered at this end. Unpacking one updates the other's."""
        return [self.pack(value) for value in self._twins.changed()]

    def pack(self, value: Any, *, as_twins: bool = True) -> Any:
        """Prepare a value for sending. What is too large or too odd to copy stays behind."""
        try:
            label = self._twins.label if as_twins else None
            packed = exact.Copier(self.pack_object, label, views=self.sends_views).pack(value)
            _encode(packed)  # Some text cannot be encoded.
            return packed
        except (NotPlain, ValueError, TypeError, RecursionError):
            return {"other": self._export(value)}

    def unpack(self, packed: Any) -> Any:
        """Rebuild a value that the other end sent."""
        return exact.unpack(packed, self.unpack_object, self._twins.received)

    def pack_object(self, value: Any) -> list[Any]:
        """Return what is sent in place of something that is not data."""
        if (number := proxies.number_of(value)) is not None:
            return ["yours", number]
        if isinstance(value, type):
            return ["class", self.describe(value)]
        return self._export(value)

    def unpack_object(self, packed: list[Any]) -> Any:
        """Return what stands for an object of the other end's, or else one of this end's own."""
        if packed[0] == "yours":
            return self._own[packed[1]]
        if packed[0] == "class":
            return self.classes.as_value(msgspec.convert(packed[1], Description))
        _, number, described, special = packed
        if number not in self._proxies:
            kind = msgspec.convert(described, Description)
            self._proxies[number] = proxies.make(self, number, kind, special)
        return self._proxies[number]

    def describe(self, kind: type) -> Description:
        """Describe a class, so that the other end can find it, or make one to stand for it."""
        bases = [self.describe(base) for base in kind.__bases__ if base is not object]
        doc = kind.__doc__ if kind.__module__ == "__main__" else None
        doc = doc if isinstance(doc, str) else None
        return Description(self._number(kind), str(kind.__module__), kind.__qualname__, bases, doc)

    # Each of the two ends overrides some of the methods from here to `describe_error`.

    def permits(self, use: str) -> bool:
        """Say whether the other end's objects may be put to this use, such as "operator eq"."""
        return True

    def operation(self, name: str) -> Callable[..., Any]:
        """Return the function that carries out an operation which the other end asks for."""
        return _OPERATIONS[name]

    def context_to_send(self) -> Any:
        """Return what the other end should know of this one's state, before or after a call."""
        return None

    def adopt(self, context: Any) -> None:
        """Take on what the other end's `context_to_send` returned."""

    def around_a_call(self) -> AbstractContextManager[None]:
        """Return a context in which to make a call that the other end asks for."""
        return nullcontext()

    def show(self, printed: str) -> None:
        """Print what the other end printed."""
        sys.stdout.write(printed)

    def replace(self, old: Any, new: Any) -> None:
        """Put `new` where `old` is, an argument that was altered and cannot be updated in place."""

    def describe_error(self, error: BaseException) -> Raised | None:
        """Describe where an exception came from, if this end runs the student's code."""
        return None

    def _number(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self._numbers))
        self._own[number] = value
        return number

    def _export(self, value: Any) -> list[Any]:
        kind = type(value)
        return ["object", self._number(value), self.describe(kind), proxies.special_methods(kind)]

    def _answer(self, question: Question) -> Answer:
        answer, output = Answer(), _Output()
        arguments: list[Any] = []
        before: list[bytes] = []
        warned: list[warnings.WarningMessage] = []
        is_a_call = question.operation == "call"
        try:
            self.unpack(question.twins)
            positional = [self.unpack(value) for value in question.arguments]
            keywords = {name: self.unpack(value) for name, value in question.keywords.items()}
            if is_a_call:
                arguments = [*positional, *keywords.values()]
                before = [self.state_of(value) for value in arguments]
                self.adopt(question.context)
            around = self.around_a_call() if is_a_call else nullcontext()
            with redirect_stdout(output), warnings.catch_warnings(record=True) as warned, around:
                warnings.simplefilter("always")
                result = self.operation(question.operation)(*positional, **keywords)
            same = [i for i, value in enumerate(arguments) if value is result and before[i]]
            answer.same_as = same[0] if same else None
            answer.value = None if same else self.pack(result)
        except BaseException as error:
            answer.error = [self.describe(type(error)), self.pack(error.args), _text_of(error)]
            answer.raised = self.describe_error(error)
        for position, state in enumerate(before):
            if state and state != self.state_of(arguments[position]):
                answer.changed.append((position, self.pack(arguments[position])))
        answer.twins = self.altered_twins()
        for warning in warned[:_MOST_WARNINGS]:
            answer.warned.append((self.describe(warning.category), _text_of(warning.message)))
        answer.printed = output.getvalue().encode(errors="replace").decode()
        answer.context = self.context_to_send() if is_a_call else None
        return answer

    def state_of(self, argument: Any) -> bytes:
        """Return bytes that change when a copied argument is altered, or b"" if it cannot be."""
        if proxies.number_of(argument) is not None or id(argument) in self._numbers:
            return b""
        if type(argument) in (int, float, str, bool, bytes, type(None)):
            return b""
        return twins.contents(argument)

    def _result(self, answer: Answer, arguments: list[Any]) -> Any:
        if answer.printed:
            self.show(answer.printed)
        for category, text in answer.warned:
            warnings.warn(self.classes.exception(category, (text,), text), stacklevel=1)  # type: ignore[call-overload]
        if answer.context is not None:
            self.adopt(answer.context)
        # Twins must be unpacked in the order in which they were packed.
        value = self.unpack(answer.error[1] if answer.error else answer.value)
        for position, packed in answer.changed:
            new = self.unpack(packed)
            if not twins.update_in_place(arguments[position], new):
                self.replace(arguments[position], new)
        self.unpack(answer.twins)
        if answer.error:
            kind, _, text = answer.error
            error = self.classes.exception(msgspec.convert(kind, Description), value, str(text))
            setattr(error, RAISED, answer.raised)
            raise error
        return value if answer.same_as is None else arguments[answer.same_as]


class _Output(io.StringIO):
    """Keeps the first part of what is printed."""

    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < _MOST_PRINTED else len(text)


def _text_of(error: object) -> str:
    try:
        return str(error)[:2000].encode(errors="replace").decode()
    except BaseException:
        return ""
