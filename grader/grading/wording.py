"""Puts a reason into the words that a student reads. No code depends on these sentences."""

from typing import Any

from grader.reason import Code, Reason

# A name in braces is one of the reason's data, or one of the optional phrases below.
TEMPLATES: dict[Code, str] = {
    "undefined": "`{function}` is not attempted: no {noun} has that name.",
    "empty": "`{function}` is not attempted.",
    "not_implemented": "`{function}` is not attempted: it still raises NotImplementedError.",
    "ignores_input": "`{function}` is not attempted: its answer is not worked out from its input.",
    "blocked": "This needs a working `{task}`.",
    "skipped": "Skipped, because of the fault above.",
    "not_run_again": "`{function}` is not run again.",
    "rules_unchecked": "`{function}` could not be checked against the library rules: it ran to "
    "its end when it was marked, but not when its calls were watched. So this work is not graded, "
    "and a person must look at it.",
    "still_running": "`{function}` was still running after {seconds:g} s. Is there a loop that "
    "never ends?",
    "still_waiting": "`{function}` was still waiting after {seconds:g} s. Does it sleep, or wait "
    "for input?",
    "slow_file": "`{function}` is in a file that takes too long to run.",
    "out_of_memory": "`{function}` needed more than {megabytes} MB of memory.",
    "too_many_threads": "`{function}` started more than {most} threads.",
    "too_many_files": "`{function}` wrote more than {megabytes} MB of files, or nested folders too "
    "deeply.",
    "too_much_output": "`{function}` printed more than {megabytes:g} MB. Remove or "
    "shorten its prints.",
    "result_too_large": "`{function}` returned {result_text}, far more than the answer needs.",
    "reply_too_large": "`{function}` sent back far more data than the answer needs.",
    "interfered": "`{function}` interfered with its connection to the grader.",
    "segmentation_fault": "`{function}` crashed Python with a segmentation fault.",
    "crashed": "`{function}` crashed Python ({cause_text}).",
    "exited": "`{function}` ended the whole program instead of returning. Does it call `os._exit`?",
    "raised": "",  # Feedback explains the exception itself.
    "returned_none": "`{function}` returned None. Is `return` missing?",
    "missing_result": "`{function}` returned no `{name}`. It should return {count} things "
    "together: `return {returns}`.",
    "attribute_not_set": "`{function}` should set `self.{name}`, and yours does not.",
    "constant": "Your `{name}` is not worked out from the input: it is always the same, or is an "
    "argument handed back.",
    "not_numbers": "`{name}` should be {expected_text}, and yours is not made of numbers alone."
    "{?returns}",
    "wrong_type": "`{name}` should be {expected_text}, and yours is {actual_text}.{?returns}",
    "wrong_shape": "`{name}` should be {expected_text} here, and yours is {actual_text}.",
    "wrong_count": "`{name}` should hold {expected} things, and yours holds {actual}.",
    "wrong_keys": "`{name}` {how}.",
    "not_data": "`{name}` is {actual_text}, which is not data.",
    "not_finite": "Your `{name}` holds {value}.",
    "unfit_for_rule": "Your result is not in the form that this check needs ({error_text}).",
    "minimum_not_finite": "Minimising your `{function}` did not give finite numbers.",
    "not_a_module": "`{name}` should be a subclass of `nn.Module`.",
    "no_weights_fit": "The checks give `{name}` known weights, and its parameters do not fit "
    "them.{?missing}{?spare}{?hidden} Their names and their order do not matter.",
    "nothing_to_train": "`{function}` has no parameters, and no input that has `requires_grad`.",
    "wrong_autograd": "The gradient by `{name}{where}` {how}.",
    "cut_graph": "No gradient flows back to `{name}`. Does a step on the way leave the graph, as "
    "`.detach()`, `.data`, `.item()`, `stop_gradient`, NumPy or a new tensor does?",
    "wrong_value": "On this input `{name}{where}` {how}.{?up_to}",
    "wrong_measure": "{title} Here {what}{?entry}{?at} {how}.{?up_to}",
    "wrong_gradient": "Your gradient is not the slope of your own cost in {wrong} of {entries} "
    "entries: `{name}` is {analytic}, but the cost changes at a rate of {numerical}.{?upstream}",
    "low_accuracy": "On held-out data your {metric} is {actual}, and it should be at least "
    "{expected}.",
    "high_loss": "On held-out data your {metric} is {actual}, and it should be at most {expected}.",
    "lower_tier": "On held-out data your {metric} is {actual}, which earns {score:g} of {most:g} "
    "points. The next tier is {bound_text} {expected}, for {points:g}.",
    "changes_argument": "It changes the caller's `{name}` in place. Work on a copy.",
    "breaks_rule": "{title} {how}",
    "breaks_down": "With a correct one in its place, that check passes.",
    "explained_by_author": "{message}",
    "not_set": "`{name}` has no value.",
    "placeholder": "`{name}` is not attempted: it is still `{value}`.",
    "not_a_choice": "`{name}` should be one of {choices}, and yours has {actual}.",
    "other_shape": "`{name}` is {actual_text}, so it has the wrong {what_text}.",
    "wrong_variable": "`{name}` has the right type and shape, but not the right value.",
    "fails_test": "The test fails{?line} with {error_text}.",
    "other_output": "The test gives another result than it should.",
    "partly_right": "The test gives {score:g} of its {most:g} points.",
    "all_or_nothing": "It passes, but earns its points only if all the tests of `{name}` do.",
    "assertion": "Here that does not hold.{?message}",
    "unexpected": "Here {what}{?entry}{?at} {how}.",
    "not_raised": "Here it should raise {expected}, and yours raises {actual}.",
    "too_few_draws": "Here {what} has {draws} draws, which is too few to judge.",
    "unlikely_mean": "Here {what}{?entry} should be {expected} on average, and over {draws} draws "
    "yours is {actual}. {?all_same}{?varied}",
    "unlikely_distribution": "Here {what} should be {side_text} {point} in about {expected} of "
    "draws, and over {draws} draws yours is so in {actual}. {?all_same}{?varied}",
    "differs": "should be {expected}, and yours is {actual}",
    "differs_in_kind": "should be {expected_text}, and yours is {actual_text}",
    "too_low": "should be at least {expected}, and yours is {actual}",
    "too_high": "should be at most {expected}, and yours is {actual}",
    "other_length": "should have a length of {expected}, and yours has {actual}",
    "other_size": "should have {expected_text}, and yours has {actual}",
    "other_order": "should have its {noun}s in the order {expected}, and yours has {actual}",
    "missing_key": "should have the {noun} {expected}, and yours has {actual}",
    "extra_key": "should not have the {noun} {actual}",
    "missing_item": "should {verb_text} {expected}, and yours does not",
    "extra_item": "should not {verb_text} {actual} as well",
    "index_as_column": "should have {name} as its index, and not as a column",
    "labels_split": "should give entries {first} and {second} the same label, and yours does not",
    "labels_joined": "should give entries {first} and {second} different labels, and yours does "
    "not",
}
# `{?name}` is this phrase if the reason has that datum and it is not empty, and else nothing.
_OPTIONAL = {
    "returns": " `{function}` should end with `return {returns}`.",
    "up_to": " The {up_to} may differ.",
    "entry": ", at entry {entry},",
    "at": ", at {at},",
    "upstream": " The cost here is the sum of `{upstream}` times `{cost}`'s result.",
    "message": " {message}",
    "missing": " They look for parameters with these shapes, and find none: {missing}.",
    "spare": " These of yours are left over: {spare}.",
    "hidden": " `parameters()` does not see what is in {hidden}: it needs `nn.ModuleList` or "
    "`nn.Parameter`.",
    "line": " at `{line}`,",
    "all_same": "Every draw is the same.",
    "varied": "That is too far off to be chance.",
}


def in_words(reason: Reason) -> str:
    """Return the message that a student reads for a reason, including any reasons nested in it."""
    template = TEMPLATES[reason.code]
    for name, phrase in _OPTIONAL.items():
        template = template.replace(f"{{?{name}}}", phrase if reason.data.get(name) else "")
    data: dict[str, Any] = {}
    for name, datum in reason.data.items():
        if isinstance(datum, Reason):
            data[name] = in_words(datum)
        elif isinstance(datum, list):
            data[name] = _freedoms(datum) if name == "up_to" else ", ".join(datum)
        else:
            data[name] = datum
    return template.format(**data)


def _freedoms(up_to: list[str]) -> str:
    """Name the differences from the reference's answer that a check allows, for a message.

    For example, `["relabelling", "sign"]` gives "labels and the sign".
    """
    names = {"relabelling": "labels"}
    if "column order" in up_to:
        names["order"] = "row order"
    return " and the ".join(names.get(freedom, freedom) for freedom in up_to)
