"""The error that every reader raises."""


class ReadError(ValueError):
    """Input that cannot be read. The message names the cause."""
