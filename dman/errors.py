"""Errors for users. The message names the cause and the fix, in terms that fit any interface."""


class DmanError(Exception):
    """Base of every error that the commands and pages show without a traceback.

    Attributes:
        code: A stable identifier of the kind of error, such as "aspect_not_found". Programs branch
            on it, and each interface uses it to add its own hint.
        parameters: The values that the message names.
    """

    def __init__(self, message: str, /, code: str = "error", **parameters: object) -> None:
        super().__init__(message)
        self.code, self.parameters = code, parameters


class InputError(DmanError, ValueError):
    """A text, an aspect, a setting or a file cannot be used as given."""


class ModelError(DmanError):
    """A checkpoint or a pretrained model is missing or corrupt."""


class OutputError(DmanError, OSError):
    """A file could not be written, for example because the disk is full."""
