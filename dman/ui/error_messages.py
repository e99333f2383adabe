"""Formats errors for display, with hints that are specific to the app."""

import logging

from dman.errors import DmanError, ModelError, OutputError
from dman.ui.launch_options import LAUNCH_OPTIONS

_HINTS_BY_CODE = {
    "column_not_found": "The first rows are below.",
    "column_ambiguous": "The first rows are below.",
}


def format_user_error(error: Exception, operation: str = "This") -> str:
    """Return the message to display for an error.

    Unexpected errors are logged and not displayed. In a shared app, so are the errors that may
    contain server paths.

    Args:
        error: The exception.
        operation: The subject of the sentence "… failed".

    Returns:
        The error's message with the hint for its code, or a reference to the server's log.
    """
    is_private = LAUNCH_OPTIONS.shared and isinstance(error, ModelError | OutputError)
    if isinstance(error, DmanError) and not is_private:
        hint = _HINTS_BY_CODE.get(error.code)
        return f"{error} {hint}" if hint else str(error)
    logging.getLogger(__name__).error("%s failed", operation, exc_info=error)
    cause = (
        "A model could not be loaded" if isinstance(error, ModelError) else f"{operation} failed"
    )
    if LAUNCH_OPTIONS.shared:
        return f"{cause}. Tell whoever runs this app: its terminal has the details."
    return f"{cause}. The terminal that runs the app has the details."
