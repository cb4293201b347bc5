"""The command line. It imports nothing heavy until a command needs it."""

import importlib.util
import os
import sys
import warnings


def main() -> None:
    """Run a command. Any failure is one line on standard error, and a non-zero status."""
    if not all(
        map(importlib.util.find_spec, ("click", "pyarrow", "python_calamine", "xlsxwriter"))
    ):
        sys.exit('lloydkit: error: the command line needs the "cli" extra')
    import click

    from .commands import lloydkit

    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # the others keep what is freed
    warnings.formatwarning = lambda message, *_, **__: f"lloydkit: warning: {message}\n"
    try:
        lloydkit(prog_name="lloydkit", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
    except click.Abort:
        sys.exit(130)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        is_usage = isinstance(error, click.ClickException)
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        print(
            f"lloydkit: error: {' '.join(message.split()) or type(error).__name__}", file=sys.stderr
        )
        sys.exit(2 if is_usage else 1)
