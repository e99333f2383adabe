"""DMAN explains the predictions of aspect-based sentiment analysis models.

from dman import Analyzer
report = Analyzer.load().explain("The soup was cold, but the staff were kind.")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dman.errors import DmanError, InputError, ModelError
from dman.version import __version__

if TYPE_CHECKING:
    from dman.api import Analyzer
    from dman.data.table import Layout, open_table
    from dman.export.analysis_export import open_analysis, save_analysis
    from dman.export.report import Report

__all__ = [
    "Analyzer",
    "DmanError",
    "InputError",
    "Layout",
    "ModelError",
    "Report",
    "__version__",
    "open_analysis",
    "open_table",
    "save_analysis",
]

# Imported on first use, so that `dman --help` does not import torch.
_LAZY_EXPORT_MODULES = {
    "Analyzer": "dman.api",
    "Layout": "dman.data.table",
    "Report": "dman.export.report",
    "open_analysis": "dman.export.analysis_export",
    "open_table": "dman.data.table",
    "save_analysis": "dman.export.analysis_export",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORT_MODULES:
        raise AttributeError(f"module 'dman' has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORT_MODULES[name]), name)
