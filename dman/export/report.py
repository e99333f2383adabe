"""`Report`: the explanations of one text, with methods to display, save and open them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dman.errors import InputError
from dman.export.overwrite_protection import write_output
from dman.render.explanation_figures import plot_report_figures
from dman.render.explanation_report import render_explanation_report, render_notebook_html
from dman.render.figure_base import Figure
from dman.schemas.explanations import NO_ASPECT_MESSAGE, ExplainedText
from dman.schemas.records import build_provenance_record, build_record
from dman.serialization import FileFormat

FORMAT = FileFormat("saved explanation", 3)  # 1 and 2 lack only fields that have defaults


@dataclass(frozen=True)
class Report(ExplainedText):
    """A sequence of `Explanation`, one for each aspect. Rendering and saving need no model."""

    def __repr__(self) -> str:
        predictions = (f"{explanation.aspect!r}: {explanation.prediction}" for explanation in self)
        return f"<Report {', '.join(predictions) or 'with no aspect'}>"

    def records(self) -> list[dict[str, Any]]:
        """Return one record for each aspect, or one unscored record if there is no aspect."""
        options = True, self.provenance.uses_categories
        records = [
            build_record(
                self.text, result.aspect, (result.start, result.end), "ok", result, *options
            )
            for result in self
        ] or [
            build_record(
                self.text,
                None,
                (None, None),
                NO_ASPECT_MESSAGE,
                None,
                *options,
                status_code="no_aspect_found",
            )
        ]
        return [
            fields | {"made_with": build_provenance_record(self.provenance, self.settings)}
            for fields in records
        ]

    def figures(self) -> dict[str, Figure]:
        """Return every figure by name. "1-words", "2-graph1", … start with the aspect's number."""
        return plot_report_figures(self)

    def to_html(self) -> str:
        """Render a self-contained HTML document with every figure."""
        return render_explanation_report(self)

    def to_json(self) -> bytes:
        """Serialize the report in the format that `from_json` and `open` read."""
        return json.dumps(FORMAT.serialize(self)).encode()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the report to a file.

        Args:
            path: A .json or .html file.
            overwrite: Whether to replace a file that DMAN did not write, or that was edited since.

        Raises:
            InputError: `path` has another extension, is not writable or holds a user's work.
        """
        extension = Path(path).suffix.lower()
        if extension not in (".json", ".html"):
            raise InputError(
                f"Cannot write {path}: the extension must be .json or .html.",
                code="unsupported_output_format",
                path=path,
            )
        with write_output(Path(path), overwrite) as file:
            file.write(self.to_json() if extension == ".json" else self.to_html().encode())

    @classmethod
    def open(cls, path: str | Path) -> "Report":
        """Read a .json file that `save` wrote. See `from_json`."""
        return cls.from_json(Path(path).read_bytes(), str(path))

    @classmethod
    def from_json(cls, content: bytes, name: str) -> "Report":
        """Deserialize and validate a report.

        Args:
            content: The result of `to_json`, from this or an earlier release.
            name: The file's name in error messages.

        Returns:
            The report.

        Raises:
            InputError: `content` is invalid or has a later format.
        """
        report = FORMAT.load(cls, content, name)
        for index, explanation in enumerate(report):
            is_consistent = explanation.is_consistent(report.provenance.labels.names)
            if explanation.text != report.text or not is_consistent:
                raise InputError(
                    f"{name} is damaged: the scores of explanations.{index} do not fit its text "
                    "or labels. Save it again.",
                    code="corrupt_file",
                    file=name,
                )
        return report

    def _repr_html_(self) -> str:
        return render_notebook_html(self)
