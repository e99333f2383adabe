"""The base class of figures, which display in a notebook and export as SVG or PNG."""

from abc import ABC, abstractmethod
from base64 import b64encode
from pathlib import Path

from dman.atomic_io import atomic_write
from dman.errors import InputError

MIME_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


class Figure(ABC):
    """A figure that includes its own title and legend."""

    title: str

    @abstractmethod
    def to_svg(self) -> str:
        """Render the figure as an SVG document."""

    def to_png(self) -> bytes:
        """Rasterize the figure at three times its SVG size, on a white background."""
        import matplotlib
        import resvg_py

        font_directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
        return resvg_py.svg_to_bytes(
            self.to_svg(), background="white", zoom=3, dpi=96, font_dirs=[str(font_directory)]
        )

    def to_data_uri(self) -> str:
        """Render the figure as an SVG data URI."""
        return f"data:{MIME_TYPES['svg']};base64,{b64encode(self.to_svg().encode()).decode()}"

    def to_bytes(self, extension: str) -> bytes:
        """Return the content of a file with `extension`.

        Raises:
            InputError: `extension` is not "svg" or "png".
        """
        if extension not in MIME_TYPES:
            raise InputError(
                f"A figure's extension must be .svg or .png, got .{extension}.",
                code="unsupported_output_format",
                extension=extension,
            )
        return self.to_png() if extension == "png" else self.to_svg().encode()

    def save(self, path: str | Path) -> None:
        """Write the figure to a file.

        Args:
            path: An .svg or .png file.

        Raises:
            InputError: `path` has another extension or is not writable.
        """
        content = self.to_bytes(Path(path).suffix[1:].lower())
        with atomic_write(Path(path)) as file:
            file.write(content)

    def _repr_svg_(self) -> str:
        return self.to_svg()
