"""Holding a logger's warnings back for a while."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident


@contextmanager
def held_warnings(*logger_names: str) -> Iterator[list[str]]:
    """Yield a list that gets their warnings instead. Those of other threads are logged as usual."""
    held: list[str] = []
    thread = get_ident()

    def lets_pass(record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING or get_ident() != thread:
            return True
        held.append(record.getMessage())
        return False

    loggers = list(map(logging.getLogger, logger_names))
    for logger in loggers:
        logger.addFilter(lets_pass)
    try:
        yield held
    finally:
        for logger in loggers:
            logger.removeFilter(lets_pass)
