"""Values that go to an imported test keep their exact types."""

import collections
import datetime
import decimal
import fractions
import pathlib

import msgspec
import numpy as np
import pandas as pd
import pytest

from grader.values import exact
from grader.values.special import NotPlain

Point = collections.namedtuple("Point", "x y")
FRAME = pd.DataFrame({"a": [1, 2, 3], "b": ["x", None, "z"], "c": [0.5, np.nan, 2.0]})
VALUES = [
    *(None, True, 3, 10**40, 2.5, "é", b"\0", 1j, ..., range(1, 9, 2), slice(1, None)),
    *([1, (2, [3])], {1: {"a": {2}}}, frozenset([1]), bytearray(b"a"), Point(1, 2.0)),
    *({"a": 1}.keys(), {"a": 1}.values(), {"a": 1}.items(), pathlib.Path("a/b")),
    *(collections.Counter("aab"), collections.OrderedDict(a=1), collections.deque([1], 3)),
    *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), datetime.date(2020, 1, 2)),
    *(np.int64(3), np.float32(0.1), np.True_, np.str_("a"), np.datetime64("2020-01-02")),
    *(np.arange(4, dtype=np.uint8), np.array([["a"]]), np.array([1, "a", None], object)),
    *(np.dtype(float), np.ma.masked_less([1, 2], 2)),
    *(FRAME, FRAME.iloc[::2], FRAME.iloc[[0, 1]], FRAME["b"], FRAME.columns, FRAME.index),
    *(FRAME.groupby(["a", "b"]).sum(), FRAME["b"].astype("category"), pd.NA, pd.NaT),
    *(pd.Series([1, 2], pd.date_range("2020", periods=2)), pd.Timestamp("2020-01-02")),
    pd.Categorical(["a", "b"]),
]


def copied(value, other=lambda value: pytest.fail(f"{value!r} was not copied")):
    wire = msgspec.msgpack.encode(exact.Copier(other).pack(value))
    return exact.unpack(msgspec.msgpack.decode(wire), lambda sent: sent)


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_copy_has_the_same_type_and_prints_the_same(value):
    copy = copied(value)
    assert (type(copy).__name__, repr(copy)) == (type(value).__name__, repr(value))
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(copy, value, check_index_type=True)


def test_a_subclass_is_not_taken_for_its_base():
    class Agreeable(float):
        def __eq__(self, other):
            return True

    assert copied([1, Agreeable(2)], lambda value: "left behind") == [1, "left behind"]


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless += [endless, endless]
    with pytest.raises(NotPlain):
        copied(endless)
