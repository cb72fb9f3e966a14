"""Optional dependencies."""

from importlib.util import find_spec

from polyindex.errors import PolyindexError


def require(extra: str, *modules: str) -> None:
    """Raise an error that says what to install unless all `modules` are there."""
    if missing := [module for module in modules if find_spec(module) is None]:
        # Naming the packages works however polyindex was installed, and in any shell.
        raise PolyindexError(f"this needs the '{extra}' extra: run pip install {' '.join(missing)}")
