"""The `grade` command. Each subcommand imports what it needs only once it has been chosen."""

import gc
import io
import os
import signal
import sys
from importlib import import_module

from grader.cli.arguments import parse
from grader.cli.output import complain
from grader.errors import GradeError, GraderFault, trace
from grader.runner.launcher import FOR_FRAMEWORKS, ONE_THREAD


def main(argv: list[str] | None = None) -> int:
    """Run the `grade` command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a pipe or a file, Windows would write a code page that has neither ✓ nor θ.
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="replace")
    # The arrays are tiny: more threads only slow the start, and make forking unsafe.
    os.environ.update(ONE_THREAD)
    os.environ.update(FOR_FRAMEWORKS)  # Generators, rules and the debugger need no GPU either.
    gc.set_threshold(200_000)  # Collecting during the imports finds nothing, slowly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        module, function = options.handler.split(":")
        status: int = getattr(import_module(f"grader.cli.{module}"), function)(options)
        sys.stdout.flush()
        gc.freeze()  # There is nothing to gain from collecting on the way out either.
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except GradeError as error:
        return complain(str(error), 2)
    except OSError as error:
        return complain(f"{error.strerror or error}: {error.filename or 'stopped'}.", 2)
    except GraderFault as error:
        trace(error)
        return complain(f"{error} This is the grader's fault, so nothing was marked.", 3)
    except Exception as error:
        trace(error)
        return complain(
            f"The grader itself failed: {error!r:.200}. Set GRADE_DEBUG=1 for details.", 3
        )
