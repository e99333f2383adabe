"""Paths of the bundled files, in a checkout or an installed wheel, and of the user's data."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
_BUNDLE_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

APP_SCRIPT_PATH = _BUNDLE_ROOT / "app.py"
BUNDLED_CHECKPOINTS_DIRECTORY = _BUNDLE_ROOT / "checkpoints"
EXPERIMENTS_DIRECTORY = _BUNDLE_ROOT / "experiments"
CORPUS_DIRECTORY = _PACKAGE / "training" / "corpus"
PUBLIC_FILES_PATH = _PACKAGE / "datasets" / "public_files.csv"
SAMPLE_PATH = _PACKAGE / "data" / "sample.tsv"

# Names of environment variables.
APP_OPTIONS_ENV_VAR = (
    "DMAN_APP_OPTIONS"  # passes the options of `dman app` to the Streamlit process
)
HOME_ENV_VAR = "DMAN_HOME"
PRETRAINED_ENV_VAR = "DMAN_PRETRAINED"


def get_home_directory() -> Path:
    """Return the directory of the user's trained models and their registry."""
    return Path(os.environ.get(HOME_ENV_VAR) or Path.home() / ".dman")


def get_pretrained_directory() -> Path | None:
    """Return the user's directory of encoders and the parser, or None to use the caches."""
    directory = os.environ.get(PRETRAINED_ENV_VAR)
    return Path(directory).expanduser() if directory else None
