"""Optional dependencies."""

from importlib.util import find_spec

from polyindex.errors import PolyindexError


def require(extra: str, *modules: str) -> None:
    """Raise an error that says what to install unless all `modules` are there."""
    for module in modules:
        if find_spec(module) is None:
            raise PolyindexError(
                f"this needs {module}: in the polyindex folder, run pip install '.[{extra}]'"
            )
