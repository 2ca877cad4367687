"""The `distill` command: its subcommands, and how it ends."""

import io
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

import typer

from distill.base.errors import InputError

_COMMANDS = (
    *("run", "teacher", "label", "student", "export", "sweep"),
    *("parse", "serve", "evaluate", "report", "compare", "size", "stats", "info"),
)


def _app(first_argument: str | None) -> typer.Typer:
    """Only the command that is asked for is imported and built, so that it starts sooner."""
    app = typer.Typer(
        help="Turn a UD treebank and plain text into a small, fast parser. "
        "Add --debug to any command to see tracebacks.",
        callback=lambda: None,  # without one, a lone command would not be a subcommand
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [first_argument] if first_argument in _COMMANDS else _COMMANDS:
        app.command(name)(import_module(f"distill.cli.{name}").command)
    return app


class _WarningLines(logging.Handler):
    """Looks up standard error each time, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"warning: {record.getMessage()}", file=sys.stderr)


def main() -> NoReturn:
    """Exit with 0 on success, 2 on bad input or usage, 130 on Ctrl-C, and 1 on our own faults."""
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    debug = "--debug" in sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):  # CoNLL-U is UTF-8 and LF in every locale
        sys.stdout.reconfigure(encoding="utf-8", newline="\n", errors="backslashreplace")
    logging.getLogger("distill").handlers = [_WarningLines(logging.WARNING)]
    try:
        _app(next(iter(arguments), None))(arguments, prog_name="distill")
    except KeyboardInterrupt:  # while a command is still being imported
        sys.exit(130)
    except Exception as error:
        if debug:
            raise
        message, status = _describe(error)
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


def _describe(error: Exception) -> tuple[str, int]:
    if isinstance(error, InputError):
        return str(error), 2
    if isinstance(error, OSError) and error.strerror:
        return str(InputError(error.strerror, error.filename and os.fsdecode(error.filename))), 2
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller batch or a lower --max-words", 2
    if isinstance(error, ModuleNotFoundError):
        if error.name in ("anyio", "fastapi", "uvicorn"):
            return f"this command needs {error.name}; install ud-distill with its extra serve", 2
        return f"this command needs {error.name}, which a parse-only install lacks", 2
    return f"{type(error).__name__}: {error} (--debug shows where)", 1
