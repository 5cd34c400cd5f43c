from pathlib import Path

from adlc.config.file import find_choices, read_choices
from adlc.config.load import settings_of


def load_settings(source="."):
    """The settings in a file, or in the one nearest to a folder. With none, the defaults."""
    path = Path(source)
    return settings_of(find_choices(path) if path.is_dir() else read_choices(path))
