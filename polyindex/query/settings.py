"""The values of ``config/operators.toml``, and the limits on a structured query."""

from polyindex.config_files import CONFIG, read_toml
from polyindex.errors import InputError

MAX_CHARACTERS = 100_000
MAX_WORDS = 2_000
MAX_DEPTH = 32
MAX_WIDTH = 10_000
MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e6
MAX_POSITIONS = 1 << 27  # that a query may unpack in one segment; bounds its time and memory

_PATH = CONFIG / "operators.toml"
_VALUES = read_toml(_PATH)
DEFAULT_BELIEF = float(_VALUES["default_belief"])
NESTED_WINDOW = int(_VALUES["nested_window"])
K1, B, K3 = (float(_VALUES["bm25"][name]) for name in ("k1", "b", "k3"))

if not (0 < DEFAULT_BELIEF < 1 and 0 <= B <= 1 and K1 >= 0 and K3 >= 0):
    raise InputError(f"{_PATH}: default_belief and b must be between 0 and 1, and k1 and k3 at least 0")
