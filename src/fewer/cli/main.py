"""The `fewer` command: finds the subcommand, and turns faults into one line and an exit status."""

import atexit
import gc
import os
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

import fewer
from fewer.errors import InputError, in_words
from fewer.kernels import pool
lazy from fewer.cli.terminal import safe

# Each is a module in this package that defines `command`, with an example for its --help.
# Only the one that runs is imported.
COMMANDS = {
    "pca": "penguins.csv --label Species -o scores.csv --report pca.html",
    "cluster": "penguins.csv -k 3 -o labelled.csv --save penguins.fewer",
    "colors": "photo.jpg -k 16 -o small.png",
    "compare": "penguins.csv --label Species",
    "apply": "penguins.fewer penguins.csv -o again.csv",
    "demo": "-o tour",
}
INTERRUPTED = 130
GRACE_SECONDS = 0.5  # for other threads to finish what they are writing


def _as_text(message: object) -> str:
    """A message may quote a file's names and cells, whose escapes must not reach the terminal."""
    return safe(message)


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    click.echo(f"Warning: {_as_text(message)}", err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = import_module(f"fewer.cli.{cmd_name}").command
        command.epilog = f"\b\nExample:\n  fewer {cmd_name} {COMMANDS[cmd_name]}"
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["words"] = list(args)  # for a report to say how to repeat it
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(_as_text(error)) from error
        except BrokenPipeError:
            raise  # Click ends quietly, as a reader such as `head` expects
        except OSError as error:
            raise click.ClickException(_as_text(in_words(error))) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer rows or columns.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(fewer.__version__, prog_name="fewer")
def main() -> None:
    """Make data smaller, and show what was lost."""


def run() -> None:
    """The entry point of the installed command: `main`, in a process that starts and ends quickly."""
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    atexit.register(gc.freeze)  # nothing is gained by collecting what the system is about to free
    try:
        main(prog_name="fewer")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            _leave_soon()
        raise


def _leave_soon() -> NoReturn:
    """The compiler or LAPACK may be at work on a thread that cannot be stopped, so it is not waited for."""
    pool.finish(GRACE_SECONDS)
    atexit._run_exitfuncs()  # these remove the temporary files
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(INTERRUPTED)
