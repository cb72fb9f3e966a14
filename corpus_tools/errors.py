"""The errors that readers raise."""


class ReadError(ValueError):
    """Input that cannot be read. The message names the cause."""


class MissingReaderError(ReadError):
    """A file that could be read once an optional library is installed."""
