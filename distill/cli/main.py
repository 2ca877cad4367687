"""The `distill` command: its subcommands, and how it ends."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

import distill
from distill.base.cores import collect_garbage_less_often, limit_library_threads
from distill.base.errors import InputError, is_out_of_memory
from distill.base.extras import missing_module_cause
from distill.base.signals import sigterm_as_interrupt
from distill.cli import shell

_TRAINING_COMMANDS = ("run", "adapt", "teacher", "label", "student", "export", "sweep")
_PARSING_COMMANDS = ("parse", "draw", "serve")
_MEASURING_COMMANDS = ("evaluate", "report", "compare", "size", "stats", "info")
_COMMANDS = _TRAINING_COMMANDS + _PARSING_COMMANDS + _MEASURING_COMMANDS

_WAYS_TO_SAVE_MEMORY: dict[str | None, str] = {
    "parse": "try a lower --batch-pieces, --max-words or --threads",
    "run": "try a lower teacher.batch_pieces or student.batch_pieces, with --set",
    "teacher": "try a lower batch_pieces, with --set, or a smaller --encoder",
    "adapt": "try a lower batch_pieces, with --set",
    "student": "try a lower batch_pieces, with --set",
}


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"distill {distill.__version__}")
        raise typer.Exit


def _options_before_the_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> None:
        for parameter in self.params:
            is_list_of_files = parameter.nargs == -1  # as in `distill parse en FILE...`
            if is_list_of_files and parameter.name and ctx.params[parameter.name]:
                ctx.params[parameter.name] = shell.expand_wildcards(ctx.params[parameter.name])
        super().invoke(ctx)
        sys.stdout.flush()  # typer is quiet about a closed pipe, but Python at its exit is not


def _app(first_argument: str | None) -> typer.Typer:
    """Only the command that is asked for is imported and built, so that it starts sooner."""
    app = typer.Typer(
        help="Turn a UD treebank and plain text into a small, fast parser. "
        "Add --debug to any command to see tracebacks.",
        callback=_options_before_the_command,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names: Sequence[str] = _COMMANDS
    if first_argument in _COMMANDS:
        names = [first_argument]
    elif first_argument == "--version":
        names = []
    for name in names:
        command = import_module(f"distill.cli.{name}").command
        # Around the command and not the app, which would take SIGTERM's interrupt for Ctrl-C's.
        app.command(name, cls=_Command)(sigterm_as_interrupt()(command))
    return app


class _WarningLines(logging.Handler):
    """Looks up standard error each time, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"warning: {record.getMessage()}", file=sys.stderr)


def main() -> NoReturn:
    """Exit with 0 on success, 2 on bad input or usage, 130 on Ctrl-C, and 1 on our own faults."""
    limit_library_threads()
    # Or pydantic would read the metadata of every installed package, to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    debug = "--debug" in sys.argv[1:]
    arguments = [shell.expand_home(word) for word in sys.argv[1:] if word != "--debug"]
    command = arguments[0] if arguments else None
    if command == "parse":
        collect_garbage_less_often()
    shell.prepare_standard_output()
    atexit.register(gc.freeze)  # or Python would search all its objects for cycles as it ends
    logging.getLogger("distill").handlers = [_WarningLines(logging.WARNING)]
    try:
        # If typer read `sys.argv` on Windows, it would expand patterns and variables in every word.
        _app(command)(arguments, prog_name="distill")
    except KeyboardInterrupt:  # while a command is still being imported
        sys.exit(130)
    except Exception as error:
        if debug:
            raise
        message, status = _describe(error, command)
        print(f"error: {' '.join(message.splitlines())}", file=sys.stderr)
        _drop_unwritable_output()
        sys.exit(status)
    sys.exit(0)


def _drop_unwritable_output() -> None:
    """Python would try again at exit, and complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(error: Exception, command: str | None) -> tuple[str, int]:
    """The line to print, and the exit status."""
    if isinstance(error, InputError):
        return str(error), 2
    if isinstance(error, OSError) and error.strerror:
        return str(InputError(error.strerror, error.filename and os.fsdecode(error.filename))), 2
    if is_out_of_memory(error):
        return f"out of memory; {_WAYS_TO_SAVE_MEMORY.get(command, 'close other programs')}", 2
    if isinstance(error, ModuleNotFoundError):
        return f"this command {missing_module_cause(error)}", 2
    return f"{type(error).__name__}: {error} (--debug shows where)", 1
