"""Collects a job's records in a DataFrame that has the input's column types."""

from dataclasses import replace

from pandas import DataFrame
from tqdm import tqdm

from dman.jobs.dataset_job import DatasetJob

PROGRESS_DELAY_SECONDS = 2.0  # a shorter call shows no progress bar
_FIELD_DTYPES = {"row": "int64", "start": "Int64", "end": "Int64", "implicit": "boolean"}


def build_record_frame(
    job: DatasetJob, explain: bool, keep_index: bool, progress_bar: bool
) -> DataFrame:
    """Implement `Analyzer.predict`, which documents the arguments and the result."""
    table, fields = job.table, job.get_record_fields(explain)
    with tqdm(
        desc="scoring",
        total=table.row_count,
        unit=" rows",
        leave=False,
        delay=PROGRESS_DELAY_SECONDS,
        disable=not progress_bar,
    ) as bar:
        rows = [*replace(job, progress=bar.update).iter_records(explain)]
    records = DataFrame(rows, columns=fields, dtype=object).astype(_FIELD_DTYPES)
    # A file has no dtypes and no index, so its rows are numbered from 0.
    source = DataFrame(index=range(table.row_count)) if table.frame is None else table.frame
    source = source.take(records["row"].to_numpy() - 1)
    user_fields = fields[len(fields) - len(table.other_columns) :]
    for column, field in zip(table.other_columns, user_fields, strict=True):
        is_typed = column in source.columns
        values = source[column] if is_typed else records[field].infer_objects()
        records[field] = values.set_axis(records.index)
    if keep_index:
        records.index = source.index
    records.attrs["input_notes"] = table.list_notes(job.engine.spec.is_whole_text)
    return records
