"""The subsets and filters of the Error analysis view."""

import pytest

from dman.analysis import example_filters
from dman.analysis.dataset_analysis import Analysis
from dman.render.error_overview import render_filter_chips
from dman.schemas.predictions import PredictionRecord
from dman.schemas.provenance import Provenance
from dman.schemas.settings import NO_SETTINGS
from dman.ui.dataset.example_selection import ALL_ROWS, CORRECTIONS, ERRORS, ExampleSelection


@pytest.fixture
def analysis():
    rows = [("bed", "negative", "A"), ("tap", "negative", "a "), ("bed", "positive", "b")]
    records = [
        PredictionRecord(
            number,
            "ok",
            f"{aspect} {number}",
            aspect,
            0,
            3,
            label,
            prediction="positive",
            probabilities=(0.1, 0.1, 0.8),
            columns={"shop": shop},
            label_error_code=None if label else "missing_label",
        )
        for number, (aspect, label, shop) in enumerate([*rows, ("bed", None, "b")], 1)
    ]
    return Analysis("file.csv", Provenance("m", "0", "0", True), NO_SETTINGS, "", records)


def test_get_rows_intersects_filters(analysis):
    selection = ExampleSelection()
    shop = example_filters.build_value_filter(analysis, "Column “shop”", "A")
    assert [*selection.get_rows(analysis, ALL_ROWS, [shop])] == [0, 1]
    search = example_filters.build_search_filter("BED")
    assert [*selection.get_rows(analysis, ALL_ROWS, [shop, search])] == [0]
    reason = example_filters.build_value_filter(
        analysis, example_filters.EXCLUSION_FIELD, "The row has no label."
    )
    assert [*selection.get_rows(analysis, ALL_ROWS, [reason])] == [3]


def test_get_rows_keeps_corrected_rows_until_refresh(analysis):
    selection = ExampleSelection()
    assert [*selection.get_rows(analysis, ERRORS, [])] == [0, 1]
    analysis.correct(0, "positive")
    assert [*selection.get_rows(analysis, ERRORS, [])] == [0, 1]
    assert selection.is_stale(analysis)
    selection.refresh()
    assert [*selection.get_rows(analysis, ERRORS, [])] == [1]
    assert not selection.is_stale(analysis)
    assert [*selection.get_rows(analysis, CORRECTIONS, [])] == [0]


def test_render_filter_chips_escapes_user_text():
    html = render_filter_chips("Errors", [example_filters.build_search_filter("<img>")], False)
    assert "&lt;img&gt;" in html
    assert "<img>" not in html
