"""The values of ``config/catalogue.toml``."""

from polyindex.config_files import load_settings

SETTINGS = load_settings("catalogue")
