"""The other forms in which a learner may expect an array, or give one back."""

from enum import Enum
from typing import Any

import numpy as np


class Form(Enum):
    """Each holds what to change, for an argument whose name goes in the braces."""

    AS_IS = ""
    COLUMN = "expect {} to be 1-D, and not a 2-D array of one column"
    ROW = "expect {} to be 1-D, and not a 2-D array of one row"
    TRANSPOSED = "expect {} the other way round: its rows are what you take for its columns"
    WITH_ONES = "add the column of ones to {} yourself, since it comes without one"
    WITHOUT_ONES = "add no column of ones to {}, since it comes with one"
    FROM_ONE = "count the labels in {} from 0, and not from 1"
    LAST_FOR_ZERO = (
        "count the labels in {} from 0 to K − 1, and not from 1 to K with K standing for 0"
    )


def forms_of(value: Any) -> list[Form]:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiu" or not value.size:
        return []
    if value.ndim == 1:
        are_labels = value.dtype.kind != "f" and value.min() == 0
        return [Form.COLUMN, Form.ROW, *[Form.FROM_ONE, Form.LAST_FOR_ZERO] * bool(are_labels)]
    if value.ndim == 2:
        return [Form.WITHOUT_ONES if (value[:, 0] == 1).all() else Form.WITH_ONES, Form.TRANSPOSED]
    return []


def given_as(form: Form, value: Any) -> Any:
    """An argument, as the learner expects it."""
    if form is Form.AS_IS or not isinstance(value, np.ndarray) or not (value.ndim and value.size):
        return value
    match form:
        case Form.COLUMN:
            return value.reshape(-1, 1)
        case Form.ROW:
            return value.reshape(1, -1)
        case Form.TRANSPOSED:
            return value.T.copy()
        case Form.WITH_ONES:
            return np.column_stack([np.ones(len(value)), value])
        case Form.WITHOUT_ONES:
            return value[..., 1:].copy()
        case Form.FROM_ONE:
            return value + 1
    return np.where(value == 0, value.max() + 1, value)


def read_as(form: Form, value: Any) -> Any:
    """A learner's result, as the stub wants it."""
    if form is Form.AS_IS:
        return value
    if isinstance(value, list) and all(type(item) is int for item in value):
        value = np.array(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiu":
        return None
    if form is Form.TRANSPOSED:
        return value.T if value.ndim == 2 and min(value.shape) > 0 else None
    return value - 1 if value.ndim and (value >= 1).all() and (value % 1 == 0).all() else None
