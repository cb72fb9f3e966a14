"""Times as people read them."""


def clock(seconds: float) -> str:
    """A time as minutes and seconds."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def bar_or_clock(bar: int | None, seconds: float) -> str:
    """A bar's number, or the time in a piece without bars."""
    return clock(seconds) if bar is None else str(bar)
