"""The errors that readers raise."""


class ReadError(ValueError):
    """Input that cannot be read. The message names the cause."""


class WrongTypeError(ReadError):
    """An object of a kind that holds no music. The message says which kinds do."""
