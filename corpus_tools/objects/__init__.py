"""Music that is already in memory, to notes. `corpus_tools.reading.to_notes` chooses among these modules.

No library is imported: an object is known by the package of its class, and read through its attributes.
"""


def library_of(source: object) -> set[str]:
    """The packages that define an object's class and its ancestors."""
    return {kind.__module__.partition(".")[0] for kind in type(source).__mro__}


def is_a(source: object, *names: str) -> bool:
    """As `isinstance`, by the names of classes."""
    return any(kind.__name__ in names for kind in type(source).__mro__)
