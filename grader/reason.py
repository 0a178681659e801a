"""Why a check did not pass, as a code and its data. `grading/wording.py` turns it into words."""

from typing import Literal, Union

import msgspec

# Keys and results store these codes, so a code is never renamed or given another meaning.
Code = Literal[
    # The function was not attempted.
    "undefined",
    "empty",
    "not_implemented",
    "ignores_input",
    # It could not be judged.
    "blocked",
    "skipped",
    "not_run_again",
    "rules_unchecked",
    # It broke a limit, or ended its worker.
    "still_running",
    "still_waiting",
    "slow_file",
    "out_of_memory",
    "too_many_threads",
    "too_many_files",
    "too_much_output",
    "result_too_large",
    "reply_too_large",
    "interfered",
    "segmentation_fault",
    "crashed",
    "exited",
    # It gave no result that could be compared.
    "raised",
    "returned_none",
    "missing_result",
    "attribute_not_set",
    "constant",
    "not_numbers",
    "wrong_type",
    "wrong_shape",
    "wrong_count",
    "wrong_keys",
    "not_data",
    "not_finite",
    "unfit_for_rule",
    "minimum_not_finite",
    "not_a_module",
    "no_weights_fit",
    "nothing_to_train",
    # Its result is wrong.
    "wrong_value",
    "wrong_measure",
    "wrong_gradient",
    "wrong_autograd",
    "cut_graph",
    "low_accuracy",
    "high_loss",
    "lower_tier",
    "changes_argument",
    "breaks_rule",
    "breaks_down",
    "explained_by_author",
    # A notebook's variable, or an imported test.
    "not_set",
    "placeholder",
    "not_a_choice",
    "other_shape",
    "wrong_variable",
    "fails_test",
    "other_output",
    "partly_right",
    "all_or_nothing",
    # How a rule was broken.
    "assertion",
    "unexpected",
    "not_raised",
    "too_few_draws",
    "unlikely_mean",
    "unlikely_distribution",
    # How two values differ.
    "differs",
    "differs_in_kind",
    "too_low",
    "too_high",
    "other_length",
    "other_size",
    "other_order",
    "missing_key",
    "extra_key",
    "missing_item",
    "extra_item",
    "index_as_column",
    "labels_split",
    "labels_joined",
]
Datum = Union[str, int, float, bool, list[str], "Reason"]


class Reason(msgspec.Struct, frozen=True):
    """Why a check did not pass, as a code and the names and numbers that go with it.

    A value in `data` may be another Reason, which gives more detail. An entry whose name ends in
    `_text` is English for display, so code must not depend on its wording.
    """

    code: Code
    data: dict[str, Datum] = {}

    def chain(self) -> list["Reason"]:
        """List this reason, followed by every reason nested in its `data`, at any depth."""
        found = [self]
        for datum in self.data.values():
            if isinstance(datum, Reason):
                found += datum.chain()
        return found


def because(code: Code, /, **data: Datum) -> Reason:
    """Make a reason: `because("returned_none", function="predict")`."""
    return Reason(code, data)
