"""Times as people read them."""


def clock(seconds: float) -> str:
    """A time as minutes and seconds."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
