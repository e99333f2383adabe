"""Converts resolved rows to training examples."""

from collections.abc import Iterable
from itertools import groupby

from dman.analysis.row_counts import RowCounts
from dman.inference.batch_prediction import RowResult
from dman.inference.engine import Engine
from dman.schemas.examples import Example, Mention


def collect_examples(
    engine: Engine, row_results: Iterable[RowResult], source: str, exhaustive: bool
) -> tuple[list[Example], RowCounts]:
    """Implement `DatasetJob.build_training_examples`, which documents the arguments."""
    mentions_by_text: dict[str, list[Mention]] = {}
    incomplete_texts: set[str] = set()  # with an aspect that could not be located
    totals = RowCounts()
    for _, same_row_results in groupby(row_results, lambda row_result: row_result.row.number):
        status_codes = []
        for row_result in same_row_results:
            text, status_code = row_result.row.text, row_result.status_code
            mention = row_result.build_mention(engine)
            if mention and (mention.label or exhaustive):
                mentions_by_text.setdefault(text, []).append(mention)
            elif mention:
                status_code = "unusable_label"
            elif exhaustive and status_code == "missing_aspect" and not row_result.row.label:
                mentions_by_text.setdefault(text, [])
                status_code = "text_without_aspects"
            else:
                incomplete_texts.add(text)
            status_codes.append(status_code)
        if status_codes == ["text_without_aspects"]:
            totals.row_count += 1
        else:
            totals.add_row(status_codes)
    examples = [
        Example(
            text, tuple(mentions), source, exhaustive=exhaustive and text not in incomplete_texts
        )
        for text, mentions in mentions_by_text.items()
    ]
    return examples, totals
