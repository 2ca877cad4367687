"""The one kind of error that users are meant to see."""

from os import PathLike


class InputError(Exception):
    """A fault that the user can mend. It reads as one line: `file:line: cause`."""

    def __init__(
        self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        message = f"{place}: {self.cause}" if place else self.cause
        return " ".join(message.splitlines())


class UnreadableFileError(InputError):
    """Nothing more can be read from a file, as against one bad record in it."""
