"""LaTeX to MathML, which browsers draw with no script."""

from grader.errors import GradeError


def mathml(latex: str, *, block: bool) -> str:
    from latex2mathml.converter import convert

    try:
        return convert(latex, display="block" if block else "inline")
    except Exception as error:  # Its exceptions have no common base.
        raise GradeError(
            f"The formula {latex} is not valid LaTeX ({type(error).__name__})."
        ) from error
