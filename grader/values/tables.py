"""Takes pandas's tables and scalars apart into plain values, and puts them together again.

pandas is imported only once one of its objects turns up.
"""

import datetime
import re
import sys
from typing import Any

import numpy as np

from grader.values.arrays import objects

_BY_NAME = re.compile(
    r"str|string|boolean|U?Int(8|16|32|64)|Float(32|64)"
    r"|period\[[\w-]{1,12}\]|interval\[(int|float)64, (left|right|both|neither)\]"
)
_ZONE = re.compile(r"UTC([+-]\d\d:\d\d)?|[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}")
_ZONE_FILE = re.compile(r"tzfile\('(?:.*/zoneinfo/)?(.+)'\)")  # as dateutil writes it
_MOST_COLUMNS = 20_000


def is_table(value: Any) -> bool:
    """Say whether the value is a DataFrame or a Series."""
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(value, pd.DataFrame | pd.Series)


def columns_of(table: Any) -> list[Any]:
    """List a table's columns in order, even if labels repeat. A Series is its own only column."""
    return [table] if table.ndim == 1 else [column for _, column in table.items()]


def cells_of(table: Any, with_index: bool) -> list[Any]:
    """Return each column of a table as an array. With `with_index`, the index comes first."""
    columns = [table.index, *columns_of(table)] if with_index else columns_of(table)
    return [column_cells(column) for column in columns]


def column_cells(column: Any) -> Any:
    """Return the values of a Series or an Index as an array.

    Each value has the type that iterating in pandas would give, so a date stays a Timestamp.
    """
    if isinstance(column.dtype, np.dtype):
        is_held_as_given = column.dtype.kind not in "mM"
    else:
        is_held_as_given = column.dtype.name in ("str", "string")
    return np.asarray(column) if is_held_as_given else objects(column)


def objects_in(value: Any) -> list[Any]:
    """List the items in a pandas table that could be arbitrary Python objects, such as lists.

    These are the names of the axes, and the contents of each index or column whose dtype is
    `object`. Return [] if `value` is not a table.
    """
    if not is_table(value):
        return []
    found = [*value.index.names, *(value.columns.names if value.ndim == 2 else [value.name])]
    for column in (*value.axes, *columns_of(value)):
        if column.dtype.kind == "O":
            found += column.tolist()
    return found


def taken_apart(value: Any) -> list[Any] | None:
    """Return a pandas object as a list of plain values, or None if it is not from pandas."""
    pd = sys.modules.get("pandas")
    if pd is None:
        return None
    if isinstance(value, pd.DataFrame):
        columns = [_column(column) for column in columns_of(value)]
        return ["DataFrame", _index(value.index), _index(value.columns), columns]
    if isinstance(value, pd.Series):
        return ["Series", _index(value.index), value.name, _column(value)]
    if value is pd.NA or value is pd.NaT:
        return ["NA" if value is pd.NA else "NaT"]
    if isinstance(value, pd.Interval):
        return ["Interval", value.left, value.right, value.closed]
    if isinstance(value, pd.Period):
        return ["Period", value.ordinal, value.freqstr]
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return ["cell", _column(pd.Series([value]))]
    return None


def put_together(parts: list[Any]) -> Any:
    """Rebuild a pandas object, such as a DataFrame, from the list that it was encoded as.

    This reverses `taken_apart`. Raise an exception if the list is malformed.
    """
    import pandas as pd

    match parts:
        case ["DataFrame", index, labels, list(columns)] if len(columns) <= _MOST_COLUMNS:
            made = dict(enumerate(map(_made_column, columns)))
            frame = pd.DataFrame(made) if made else pd.DataFrame(index=_made_index(index))
            return frame.set_axis(_made_index(index)).set_axis(_made_index(labels), axis=1)
        case ["Series", index, name, column]:
            series = _made_column(column).set_axis(_made_index(index))
            series.name = name
            return series
        case ["NA" | "NaT" as name]:
            return pd.NA if name == "NA" else pd.NaT
        case ["Interval", left, right, closed]:
            return pd.Interval(left, right, closed)
        case ["Period", int(ordinal), str(frequency)]:
            return pd.Period(ordinal=ordinal, freq=frequency[:12])
        case ["cell", column]:
            return _made_column(column).iloc[0]
    raise ValueError("not one of pandas's")


def _index(index: Any) -> list[Any]:
    """Convert a pandas index to `[names, levels]`: each level's name, and each level's values."""
    levels = [_column(index.get_level_values(level)) for level in range(index.nlevels)]
    return [list(index.names), levels]


def _made_index(parts: list[Any]) -> Any:
    """Rebuild a pandas index from `parts`, which is `[level names, encoded levels]`."""
    import pandas as pd

    names, levels = parts[0], [_made_column(level) for level in parts[1]]
    for level in levels:
        if level.dtype == object:
            hash(tuple(level))  # A label that cannot be hashed is refused here, and not later.
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    [level], [name] = levels, names
    if level.dtype == np.int64 and np.array_equal(level, np.arange(len(level))):
        return pd.RangeIndex(len(level), name=name)
    return pd.Index(level.array, dtype=level.dtype, name=name, tupleize_cols=False)


def _column(column: Any) -> list[Any]:
    """Return a Series or an Index as the name of its dtype, followed by its values."""
    dtype, name = column.dtype, str(column.dtype)
    if isinstance(dtype, np.dtype):
        return ["numpy", np.asarray(column)]
    if name == "category":
        return [name, np.asarray(column.array.codes), _column(dtype.categories), dtype.ordered]
    if getattr(dtype, "tz", None) and (zone := _zone_name(column)):
        return ["zoned", np.asarray(column.array.tz_convert(None)), zone]
    if _BY_NAME.fullmatch(name):
        return [name, column.to_numpy(object, na_value=None)]
    return ["inferred", column.to_numpy(object)]


def _zone_name(column: Any) -> str | None:
    """Return the name of a column's time zone, or failing that its offset, such as "UTC+01:00".

    Return None if the zone has no usable name and the times have different offsets.
    """
    name = str(column.dtype.tz)
    if from_file := _ZONE_FILE.fullmatch(name):
        name = from_file[1]
    if _ZONE.fullmatch(name):
        return name
    offsets = {time.utcoffset() for time in column.dropna()} or {datetime.timedelta()}
    if len(offsets) > 1:
        return None  # Each time then travels by itself, with its own offset.
    name = str(datetime.timezone(offsets.pop()))
    return name if _ZONE.fullmatch(name) else "UTC"  # An offset with seconds has no name.


def _made_column(parts: list[Any]) -> Any:
    """Rebuild a pandas Series from the list that `_column` returned."""
    import pandas as pd

    name, values, *rest = parts
    if not isinstance(values, np.ndarray) or values.ndim != 1 or not values.dtype.isnative:
        raise ValueError("not a column")
    if name == "category":
        categories = pd.Index(_made_column(rest[0]), tupleize_cols=False)
        return pd.Series(pd.Categorical.from_codes(values, categories, bool(rest[1])))
    if name == "zoned" and _ZONE.fullmatch(rest[0]):
        times = pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(rest[0])
        list(map(str, times))  # A time that its zone cannot express is refused here, and not later.
        return times
    if name == "inferred":
        return pd.Series(objects(values)).infer_objects()
    column = pd.Series(values, dtype=values.dtype)
    if not _BY_NAME.fullmatch(name):
        return column
    if isinstance(pd.api.types.pandas_dtype(name), np.dtype):
        # Before pandas 3, "str" is no dtype. Text is then objects, with NaN where it is missing.
        return pd.Series(np.where(column.isna(), np.nan, values), dtype=object)
    return column.astype(name)
