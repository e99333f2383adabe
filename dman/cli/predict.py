"""Score every row of a file or of standard input. The same command resumes a file's run."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from dman.cli import dataset_options, options
from dman.errors import InputError

STANDARD_STREAM = Path("-")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("file", type=Path, metavar="FILE", help="a dataset, or - for stdin")
    parser.add_argument(
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help=".jsonl, .csv, .xlsx or .parquet, or - for JSON Lines on stdout",
    )
    options.add_overwrite_option(parser)
    parser.add_argument("--explain", action="store_true", help="add each word's scores")
    dataset_options.add_dataset_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    dataset = dataset_options.DatasetArguments(args)
    if args.file == args.output == STANDARD_STREAM:
        _print_records(_score_stdin(dataset), dataset)
    elif args.file == STANDARD_STREAM:
        raise InputError(
            "Standard input is streamed to standard output. Use --output -, and redirect it.",
            code="invalid_argument",
            option="--output",
        )
    elif args.output == STANDARD_STREAM:
        _print_records(_score_file(dataset), dataset)
    else:
        _write_file(dataset)


def _write_file(dataset: dataset_options.DatasetArguments) -> None:
    from dman.atomic_io import check_output_is_not_input, check_writable
    from dman.data.writers import get_output_extension
    from dman.export.overwrite_protection import check_overwrite

    args = dataset.args
    get_output_extension(args.output)
    check_writable(args.output)
    check_output_is_not_input(args.output, [args.file])
    if not args.overwrite:
        check_overwrite(args.output)
    with dataset.start_job(dataset.open_table(), "scoring") as job:
        totals = job.write(args.output, args.explain, overwrite=args.overwrite)
    print(*totals.format_lines(unit=job.provenance.unit), f"Wrote {args.output}.", sep="\n")


def _score_file(dataset: dataset_options.DatasetArguments) -> Iterator[dict[str, Any]]:
    with dataset.start_job(dataset.open_table(), "scoring") as job:
        yield from job.iter_records(dataset.args.explain)


def _score_stdin(dataset: dataset_options.DatasetArguments) -> Iterator[dict[str, Any]]:
    from dman.data.stream import read_stream
    from dman.jobs.streaming import iter_stream_records

    args, layout = dataset.args, dataset.build_layout()
    job = dataset.analyzer.job([], **options.get_settings(args), terms=args.term)
    # At exit, Python aborts if a thread is blocked in a read of the buffered `sys.stdin`.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        rows = read_stream(stdin, layout, lambda note: print(note, file=sys.stderr))
        yield from iter_stream_records(job, rows, args.explain)


def _print_records(
    records: Iterable[dict[str, Any]], dataset: dataset_options.DatasetArguments
) -> None:
    """Write each record to stdout as UTF-8 at once, and then the row counts to stderr."""
    from dman.analysis.row_counts import RowCounts
    from dman.data.writers import format_json_line

    totals = RowCounts()
    # After a broken pipe, data in the buffer of `sys.stdout` would cause a second error at exit.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        for _, row_records in groupby(records, itemgetter("row")):
            status_codes = []
            for record in row_records:
                stdout.write(format_json_line(record).encode())
                stdout.flush()
                status_codes.append(record["status_code"])
            totals.add_row(status_codes)
    print(*totals.format_lines(unit=dataset.analyzer.provenance.unit), sep="\n", file=sys.stderr)
