"""The values of ``config/engraving.toml``."""

from polyindex.config_files import load_settings

SETTINGS = load_settings("engraving")
