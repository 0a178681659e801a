"""Values cross to a worker and back unchanged, and nothing that comes back can harm the judge."""

import datetime
import pickle
import random

import dateutil.parser
import dateutil.tz
import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec.msgpack import Ext

from grader import ArrayOf
from grader.runner.protocol import Outcome, Reply
from grader.runner.supervisor import _NONSENSE, _replies
from grader.values import codec, kinds, show, summary
from grader.values.difference import UP_TO, Comparison
from grader.values.packing import ResultPacker, Tag
from grader.values.special import NotPlain
from grader.values.unpacking import is_shallow

SINGLES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(max_size=5),
    st.binary(max_size=5),
    st.complex_numbers(allow_nan=False),
    st.dates(),
    st.datetimes(),
    st.times(),
    st.timedeltas(),
)
KEYS = SINGLES | st.tuples(SINGLES, SINGLES) | st.frozensets(SINGLES, max_size=2)
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
DTYPES = arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes()
DAYS = pd.date_range("2020-03-28", periods=3)
COLUMNS = [
    [1, -2, 2**60],
    [0.5, np.nan, np.inf],
    [True, False, True],
    ["a", None, "é"],
    np.array([1, 2, 3], "u1"),
    np.array([1, "a", (2, 3)], object),
    pd.array([1, None, 3], "Int64"),
    pd.array([True, None, False], "boolean"),
    pd.array(["x", None, ""], "string"),
    pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True),
    pd.cut([1, 5, 9], 2),
    pd.interval_range(0, 3),
    DAYS,
    DAYS.tz_localize("Europe/London"),
    DAYS - DAYS[0],
    DAYS.time,
    DAYS.to_period("D"),
]
LABELS = [
    pd.RangeIndex(3),
    pd.Index([7, 7, 2], name="id"),
    pd.Index(["b", "a", "c"]),
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["x", None]),
    pd.DatetimeIndex(list(DAYS)),
]


@st.composite
def tables(draw):
    columns = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=3))
    frame = pd.DataFrame(
        {i: pd.Series(c, dtype=getattr(c, "dtype", None)) for i, c in enumerate(columns)}
    )
    frame.index = draw(st.sampled_from(LABELS))
    frame.columns = draw(st.sampled_from(LABELS))[: len(columns)]
    frame = frame.iloc[: draw(st.sampled_from([3, 1, 0]))]
    return frame.iloc[:, 0] if draw(st.booleans()) else frame


VALUES = st.recursive(
    KEYS | arrays.arrays(DTYPES, SHAPES) | tables() | st.sets(KEYS, max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(KEYS, inner, max_size=3)
    ),
    max_leaves=6,
)


def assert_same(copy, value):
    assert type(copy) is type(value)
    if isinstance(getattr(value, "index", None), pd.MultiIndex):
        value = value.set_axis(value.index.remove_unused_levels())  # Only its rows' labels travel.
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(copy, value, check_exact=True, check_freq=False)
    elif isinstance(value, pd.Series):
        pd.testing.assert_series_equal(copy, value, check_exact=True, check_freq=False)
    elif isinstance(value, np.ndarray):
        assert (copy.dtype, copy.shape, copy.tobytes()) == (
            value.dtype,
            value.shape,
            value.tobytes(),
        )
        assert copy.flags.writeable
    elif isinstance(value, dict):
        assert_same(list(copy.items()), list(value.items()))
    elif isinstance(value, list | tuple):
        for pair in zip(copy, value, strict=True):
            assert_same(*pair)
    else:
        assert copy == value


@pytest.mark.parametrize("examples", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_every_value_comes_back_as_it_was(examples):
    @seed(1)
    @settings(
        max_examples=examples, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(VALUES)
    def round_trip(value):
        copy = codec.decode(codec.encode(value))
        assert_same(copy, value)
        assert codec.encode_arguments([value]) == codec.encode([value])
        with np.errstate(all="ignore"):
            assert Comparison().first(copy, value) is None

    round_trip()


def test_equal_tables_are_one_call_whatever_rows_they_once_had():
    whole = pd.Series([1, 2, 3], LABELS[3])
    fresh = pd.Series([1], pd.MultiIndex.from_tuples([("a", 1)], names=["x", None]))
    assert codec.encode(whole.iloc[:1]) == codec.encode(fresh)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_goes_on_from_where_it_was(make):
    generator = make(3)
    generator.standard_normal(3)
    assert codec.decode(codec.encode(generator)).standard_normal() == generator.standard_normal()


def test_a_complex_nan_is_missing_like_any_other():
    nan = complex(1, np.nan)
    assert Comparison().first(nan, nan) is None and Comparison().first(1j, nan)


def in_a_named_zone():
    try:
        return pd.Series(DAYS.tz_localize(dateutil.tz.gettz("Europe/London")))
    except AttributeError:
        return pytest.param(None, marks=pytest.mark.skip("pandas 2 cannot read dateutil 4's zones"))


@pytest.mark.parametrize(
    "times",
    [
        pd.Series(["2020-03-28 10:00+02:00", "2020-07-28 10:00+02:00"]).apply(dateutil.parser.parse),
        pd.Series(["2020-03-28 10:00Z", "2020-07-28 10:00Z"]).apply(dateutil.parser.parse),
        pd.Series(["2020-03-28 10:00-02:30", "2020-07-28 10:00Z"]).apply(dateutil.parser.parse),
        in_a_named_zone(),
        pd.Series(DAYS.tz_localize(dateutil.tz.tzoffset("X", -9000))).shift(),
    ],
    ids=["offset", "UTC", "mixed", "named", "with a gap"],
)  # fmt: skip
def test_times_in_dateutils_zones_keep_their_instant_and_their_clock(times):
    copy = codec.decode(codec.encode(times))
    assert list(map(str, copy)) == list(map(str, times)) and copy.dtype.kind == times.dtype.kind
    assert str(codec.decode(codec.encode(times.iloc[-1]))) == str(times.iloc[-1])


def test_missing_text_from_pandas_3_arrives_as_nan_in_every_version():
    column = ["str", np.array(["a", None], object)]
    index = [[None], [["numpy", np.arange(2)]]]
    written = extension(Tag.PANDAS, codec.pack(["Series", index, None, column]))
    text, missing = codec.decode(msgspec.msgpack.encode(written))
    assert text == "a" and isinstance(missing, float) and np.isnan(missing)


@pytest.mark.parametrize("dtype", [float, int, str])
def test_what_a_mask_hides_is_never_compared(dtype):
    def masked(entries, mask):
        return np.ma.masked_array(np.array(entries).astype(dtype), mask)

    def as_a_result(value):
        packed = ResultPacker(1, only_numbers=False).pack(value)
        return _replies.decode(reply_with(packed)).outcomes[0].value

    right = masked([1, 2, 3], [0, 1, 0])
    argument = codec.decode(codec.encode(right))
    assert argument.tolist() == right.tolist() and argument.dtype == right.dtype
    assert "nan" in show.show(argument)
    for expected in (right, as_a_result(right)):
        assert Comparison().first(as_a_result(masked([1, 9, 3], [0, 1, 0])), expected) is None
        assert Comparison().first(as_a_result(masked([1, 2, 3], [0, 0, 0])), expected)


def nested(depth):
    return [nested(depth - 1)] if depth else 1


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        (nested(17), "nested too deeply"),
        (np.broadcast_to(0.0, (10**5, 10**5)), "more than 64 MB"),
        (range(10**12), "more than 64 MB"),
        (10**5000, "4,000 digits"),
        (object(), "not plain data"),
    ],
    ids=["deep", "wide", "long", "integer", "object"],
)
def test_what_cannot_travel_is_refused(value, phrase):
    assert codec.decode(codec.encode(nested(16))) == nested(16)
    with pytest.raises(NotPlain, match=phrase):
        codec.encode(value)


def reply_with(packed):
    return msgspec.msgpack.encode(Reply([Outcome(packed)], 0.0))


def extension(tag, content):
    return Ext(int(tag), msgspec.msgpack.encode(content))


def test_no_reply_can_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    code = [f"open({str(tmp_path / 'ran')!r}, 'w')", {}, {}]
    traps = [Ext(tag, pickle.dumps(Trap())) for tag in range(128) if tag != Tag.INTEGER]
    traps += [
        extension(Tag.FUNCTION, code),
        extension(Tag.TUPLE, [extension(Tag.FUNCTION, code)]),
        extension(Tag.HANDLE, [1, 0]),
        extension(Tag.ARRAY, ["|O8", [1], b"\x01" * 8]),  # It would be taken for an address.
        extension(Tag.ARRAY, ["<f8", [0, 2**40], b""]),
        codec.pack(np.random.default_rng(0)),
    ]
    for trap in traps:
        with pytest.raises(msgspec.DecodeError):
            _replies.decode(reply_with(trap))
    assert not (tmp_path / "ran").exists()


SAMPLES = [
    {"W": np.eye(2), "names": np.array(["a", "bc"]), 3: (1, {2.5, None}), "big": 2**80},
    [
        np.array([1, "a"], object),
        1j,
        datetime.date(2020, 1, 1),
        np.float32([1, 2]),
        DAYS.to_numpy(),
    ],
    np.arange(6.0).reshape(2, 3),
    ["a", "b", "a"],
    *(
        pd.DataFrame({"a": c, "b": COLUMNS[0]}).set_axis(LABELS[i % 5])
        for i, c in enumerate(COLUMNS)
    ),
    pd.Series([1.5, 2, 3], LABELS[3]),
]
ODD = [
    None,
    True,
    -1,
    2**63 - 1,
    1e308,
    np.nan,
    "",
    "O",
    "<U9",
    "category",
    b"\xff" * 8,
    [],
    [[]],
    {},
]
KINDS = [
    (),
    (None, 3),
    ArrayOf(int),
    ArrayOf(str),
    dict[str, float],
    set[int],
    [int, str],
    pd.DataFrame,
]


def damaged(packed, chance):
    """Part of it is swapped for something else, inside extensions too."""
    if chance.random() < 0.04:
        return chance.choice([*ODD, codec.pack(chance.choice(SAMPLES))])
    if isinstance(packed, list):
        return [damaged(item, chance) for item in packed if chance.random() > 0.01]
    if isinstance(packed, dict):
        return {name: damaged(item, chance) for name, item in packed.items()}
    if not isinstance(packed, Ext) or packed.code in (0, 1, 2, Tag.INTEGER):
        return packed
    tag = packed.code if chance.random() > 0.03 else chance.choice(list(Tag))
    return extension(tag, damaged(msgspec.msgpack.decode(packed.data), chance))


def judge(value, expected, chance):
    """All that the grader does with a result."""
    for words in (show.show, show.brief, show.in_words, summary.outline, summary.numbers_in):
        words(value)
    for up_to in ([], chance.sample(UP_TO, 1), chance.sample(UP_TO, 2)):
        Comparison(up_to=frozenset(up_to)).first(value, expected)
    for kind in KINDS:
        try:
            kinds.fit(value, kind, "it")
        except kinds.Misfit as misfit:
            show.show(misfit.got)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rounds", [2000, pytest.param(150_000, marks=pytest.mark.slow)])
def test_a_damaged_reply_is_refused_or_judged(rounds):
    chance, judged = random.Random(rounds), 0
    for _ in range(rounds):
        expected = chance.choice(SAMPLES)
        reply = bytearray(reply_with(damaged(codec.pack(expected), chance)))
        for _ in range(chance.choice([0, 0, 1, 3])):
            reply[chance.randrange(len(reply))] = chance.randrange(256)
        try:
            values = [outcome.value for outcome in _replies.decode(reply).outcomes]
        except _NONSENSE:
            continue
        for value in values if is_shallow(values) else []:
            judge(value, expected, chance)
            judged += 1
    assert rounds / 10 < judged < rounds * 0.9
