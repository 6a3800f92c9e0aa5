"""The exception that commands report without a traceback."""


class InputError(ValueError):
    """An invalid input file or option. The message starts with the path and line, if known."""

    def __init__(self, message: str, path: object = None, line: int | None = None):
        if path is not None:
            name = "standard input" if str(path) == "-" else path
            message = f"{name}: {message}" if line is None else f"{name}, line {line}: {message}"
        super().__init__(message)
