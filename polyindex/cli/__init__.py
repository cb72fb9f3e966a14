"""The command line: a thin shell over the Python API."""

import _thread
import atexit
import gc
import sys
import threading
import warnings
from importlib import import_module

from corpus_tools.errors import ReadError
from polyindex.cli.shell import app, outlast_reader, tell, tell_error
from polyindex.errors import PolyindexError

# Each module adds its commands to `app`, in the order that --help lists them.
for _module in (
    "demo",
    "indexing",
    "search",
    "find",
    "patterns",
    "discover",
    "catalogue",
    "versions",
    "evaluate",
    "inspect",
    "serve",
):
    import_module(f"polyindex.cli.{_module}")


def main() -> None:
    """Run a command. A user's mistake ends in one message and exit status 1."""
    # Imports make many lasting objects, and looking through them again and again takes a fifth of a search.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.unraisablehook = _repeat_lost_ctrl_c
    sys.stdout, sys.stderr = outlast_reader(sys.stdout), outlast_reader(sys.stderr)
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    try:
        app(prog_name="polyindex")
    except (PolyindexError, ReadError) as error:
        tell_error(str(error))
        sys.exit(1)
    except OSError as error:
        tell(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba has no class for this error
            raise
        tell("error: there is nowhere to keep compiled code: set NUMBA_CACHE_DIR to a writable folder")
        sys.exit(1)


def _repeat_lost_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives in a callback, and numba runs many while it loads kernels."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
