"""Options and progress output for the commands that take a dataset file."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dman.cli import options
from dman.data.column_names import ROLES

if TYPE_CHECKING:
    from dman.analysis.dataset_analysis import Analysis
    from dman.api import Analyzer
    from dman.data.table import Layout, Table
    from dman.jobs.dataset_job import DatasetJob

_ROLE_HELP = {"text": None, "title": "prepended to the text; '' for none"}


def add_analysis_arguments(parser: ArgumentParser, is_file_required: bool = True) -> None:
    """Add FILE and the output options, for a command that produces an analysis."""
    parser.add_argument(
        "file",
        type=Path,
        nargs=None if is_file_required else "?",
        metavar="FILE",
        help="a dataset or a saved analysis",
    )
    parser.add_argument(
        "--output",
        type=Path,
        action="append",
        default=[],
        help="write a report (.html), the analysis (.dman) or a table (.csv, .xlsx, …); repeatable",
    )
    options.add_overwrite_option(parser)
    parser.add_argument(
        "--report-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a column whose values reports may show, as charts and slices; repeatable",
    )


def add_dataset_options(parser: ArgumentParser) -> None:
    """Add the column, term, model and settings options."""
    add_column_options(parser)
    parser.add_argument(
        "--term",
        action="append",
        default=[],
        help="a term to score in addition to the extracted aspects; repeatable",
    )
    options.add_model_options(parser)
    options.add_classifier_options(parser)
    options.add_settings_options(parser)


def add_column_options(parser: ArgumentParser) -> None:
    """Add `--sheet`, `--encoding`, `--labels` and a `--ROLE-column` option for each role."""
    group = parser.add_argument_group("reading FILE (default: detected)")
    group.add_argument("--sheet", metavar="NAME", help="one worksheet, or a JSON list's path")
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1252 or mac-roman")
    for role in ROLES:
        group.add_argument(
            f"--{role}-column", metavar="NAME", help=_ROLE_HELP.get(role, "'' for none")
        )
    group.add_argument(
        "--labels",
        type=_parse_label_mapping,
        default={},
        metavar="0=negative,…",
        help="map the label column's values to labels",
    )


@dataclass
class DatasetArguments:
    """Converts parsed arguments to a table, a job or an analysis. The model loads on first use."""

    args: Namespace

    @cached_property
    def analyzer(self) -> "Analyzer":
        """The model that `--model` selects."""
        return options.load_analyzer(self.args)

    def build_layout(self) -> "Layout":
        """Return the reading options, adapted to the model."""
        from dman.data.table import Layout
        from dman.jobs.layouts import adapt_layout

        layout = Layout(**self._get_layout_options(), labels=self.args.labels)
        return adapt_layout(layout, options.check_model_options(self.args))

    def open_table(self) -> "Table":
        """Open FILE with the reading options, and report how it was read."""
        from dman.data.table import open_table

        spec = options.check_model_options(self.args)
        table = open_table(self.args.file, self.build_layout())
        print(*table.list_notes(spec.is_whole_text), sep="\n", file=sys.stderr)
        return table

    def start_job(self, table: "Table", description: str) -> AbstractContextManager["DatasetJob"]:
        """Return a job on `table`, with a progress bar that is titled `description`."""
        job = self.analyzer.job(table, **options.get_settings(self.args), terms=self.args.term)
        return _attach_progress_bar(job, description)

    def start_evaluation_job(
        self, analysis: "Analysis", description: str, sample_size: int | None = None
    ) -> AbstractContextManager["DatasetJob"]:
        """Return a job on the scored aspects of `analysis`, with the settings that scored them."""
        job = self.analyzer.create_evaluation_job(analysis, sample_size)
        return _attach_progress_bar(job, description)

    def load_analysis(
        self, check_table: Callable[["Table"], None], group_overrides: Mapping[str, str] = {}
    ) -> "Analysis":
        """Open or score FILE, and apply `group_overrides`.

        `check_table` and the checks of the outputs may raise before the model is loaded.
        """
        from dman.analysis.aspect_summary import resolve_column_name
        from dman.export.analysis_export import hash_analysis_edits, hash_group_overrides
        from dman.jobs.analysis_loading import is_saved_analysis, load_or_analyze

        def analyze() -> "Analysis":
            table = self.open_table()
            check_table(table)
            columns = [name for name in table.other_columns if name != table.layout.label]
            for name in args.report_column:
                resolve_column_name(name, columns, table.name)
            self._check_overwrite(hash_group_overrides(group_overrides))
            with self.start_job(table, "scoring") as job:
                return job.analyse()

        args = self.args
        values = options.get_settings(args) | self._get_layout_options()
        values |= {"labels": args.labels or None, "terms": args.term or None}
        specified = [name for name, value in values.items() if value is not None]
        analysis = load_or_analyze(args.file, analyze, args.output, specified)
        for term, group in group_overrides.items():
            analysis.assign_group([term], group)
        if is_saved_analysis(args.file):
            analysis.resolve_columns(args.report_column)
            self._check_overwrite(hash_analysis_edits(analysis))
        return analysis

    def save_outputs(self, analysis: "Analysis") -> None:
        """Save `analysis` to each `--output` path."""
        from dman.export.analysis_export import save_analysis

        for output_path in self.args.output:
            save_analysis(
                analysis,
                output_path,
                columns=self.args.report_column,
                overwrite=self.args.overwrite,
            )
            print(f"Wrote {output_path}.", file=sys.stderr)

    def _check_overwrite(self, edit_hashes: set[str]) -> None:
        from dman.export.analysis_export import check_analysis_overwrite

        for output_path in () if self.args.overwrite else self.args.output:
            check_analysis_overwrite(output_path, edit_hashes)

    def _get_layout_options(self) -> dict[str, Any]:
        columns = {role: getattr(self.args, f"{role}_column") for role in ROLES}
        return columns | {"sheet": self.args.sheet, "encoding": self.args.encoding}


@contextmanager
def show_progress(description: str, row_count: int) -> Iterator[Callable[[int], object]]:
    """Show a progress bar if stderr is a terminal, and yield the function that advances it."""
    from tqdm import tqdm

    with tqdm(desc=description, total=row_count, unit=" rows", disable=None, leave=False) as bar:
        yield bar.update


@contextmanager
def _attach_progress_bar(job: "DatasetJob", description: str) -> Iterator["DatasetJob"]:
    with show_progress(description, job.table.row_count) as update_progress:
        yield replace(job, progress=update_progress)


def _parse_label_mapping(value: str) -> dict[str, str]:
    pairs = [part.rpartition("=") for part in value.split(",")]
    if not all(separator for _, separator, _ in pairs):
        raise ArgumentTypeError("expected a mapping such as 0=negative,1=neutral,2=positive")
    return {code: label for code, _, label in pairs}
