"""`Analysis`, on hand-built predictions."""

from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from dman import InputError, open_analysis, save_analysis
from dman.analysis import dataset_analysis
from dman.analysis.dataset_analysis import Analysis
from dman.analysis.term_grouping import group_terms
from dman.data.table import open_table
from dman.schemas.labels import LABELS
from dman.schemas.predictions import PredictionRecord
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings


def build_entry(aspect, word, prediction, label=None, confidence=0.8, text=None, **columns):
    text = text or f"The {aspect} was {word}."
    start, word_start = text.index(aspect), text.index(word)
    return PredictionRecord(
        row=0,
        status="ok",
        text=text,
        aspect=aspect,
        start=start,
        end=start + len(aspect),
        label=label,
        prediction=prediction,
        probabilities=tuple(
            confidence if name == prediction else (1 - confidence) / 2 for name in LABELS
        ),
        top_words=((word_start, word_start + len(word), 0.7),),
        opinion_phrase=word,
        top_word_distance=2,
        word_count=5,
        columns=columns,
    )


def build_analysis(*entries):
    numbered = [replace(entry, row=row) for row, entry in enumerate(entries, start=1)]
    return Analysis(
        "file.csv", Provenance("m", "0", "0", True), Settings(200, 0.6, (0.05, 0.05)), "", numbered
    )


def generate_noisy_entries(seed, error_rate):
    random = Random(seed)
    for index in range(600):
        shop = f"shop {index % 20}"
        label = "negative" if random.random() < error_rate(shop) else "positive"
        yield build_entry(
            "bed",
            "soft",
            "positive",
            label,
            text=f"The bed was soft {index}.",
            shop=shop,
            size=index,
        )


def test_slices_flags_only_the_injected_slice():
    entries = generate_noisy_entries(0, lambda shop: 0.7 if shop == "shop 3" else 0.15)
    slices = build_analysis(*entries).slices
    significant_names = [data_slice.name for data_slice in slices if data_slice.is_significant]
    assert significant_names == ["shop = shop 3"] == [slices[0].name]
    assert "size = 0 to 149" in [data_slice.name for data_slice in slices]


def test_slices_limits_false_positives_on_uniform_noise():
    false_positive_count = 0
    for seed in range(20):
        slices = build_analysis(*generate_noisy_entries(seed, lambda _: 0.2)).slices
        false_positive_count += any(data_slice.is_significant for data_slice in slices)
    assert false_positive_count <= 2


def test_error_analysis_finds_top_words_cross_aspect_and_confident_errors():
    text = "The soup came with superb bread."
    analysis = build_analysis(
        build_entry("bread", "superb", "positive", "positive", text=text),
        build_entry("soup", "superb", "positive", "neutral", text=text),
        build_entry("wine", "cheap", "positive", "negative", confidence=0.97),
        build_entry("glass", "cheap", "positive", "negative"),
    )
    assert analysis.cross_aspect_errors.tolist() == [1]
    assert analysis.confident_errors.tolist() == [2]
    assert list(analysis.error_top_words.itertuples(name=None)) == [
        ("cheap", 2, 2),
        ("superb", 1, 2),
    ]


def test_correct_updates_metrics_and_export(tmp_path):
    analysis = build_analysis(build_entry("wine", "fine", "positive", "negative", Sentiment="NEG"))
    assert analysis.metrics.accuracy.value == 0
    analysis.correct(0, "positive")
    assert analysis.metrics.accuracy.value == 1
    save_analysis(analysis, tmp_path / "out.csv")
    [row] = open_table(tmp_path / "out.csv").iter_rows()
    assert (row.label, row.columns["Sentiment"]) == ("positive", "NEG")


def test_annotation_sample_estimates_accuracy():
    analysis = build_analysis(*[build_entry("bed", "soft", "positive")] * 300)
    for position, entry_index in enumerate(analysis.sample_for_annotation()):
        analysis.correct(entry_index, "positive" if position < 90 else "neutral")
    count, accuracy = analysis.estimate_annotated_accuracy()
    assert (count, str(accuracy)) == (100, "90.0 (82.6–94.5)")


def test_group_terms_merges_plurals_synonyms_and_phrases():
    groups = {
        "room": ["room", "Rooms", "bedroom", "hotel room"],
        "battery": ["battery", "batteries", "battery life"],
        "glass": ["glass", "glasses"],
        "wifi": ["Wi-Fi", "wifi"],
        "mushroom": ["mushrooms"],
        "front desk": ["front desk"],
    }
    expected = {term: group for group, terms in groups.items() for term in terms}
    assert group_terms(expected) == expected


def test_findings_and_column_counts_follow_group_overrides():
    analysis = build_analysis(
        build_entry("room", "clean", "positive", city="Oslo"),
        build_entry("rooms", "clean", "positive", city="oslo "),
        build_entry("suite", "damp", "negative", city="Rome"),
    )
    [room, suite] = analysis.findings()
    assert (room.group, room.words["positive"], suite.mentions) == ("room", [("clean", 2)], 1)
    assert analysis.findings("disliked")[0].group == "suite"
    analysis.assign_group(["Suite"], "room")
    assert [summary.mentions for summary in analysis.findings()] == [3]
    assert analysis.count_by_column("City", "room").T.to_dict("list") == {
        "Oslo": [0, 0, 2],
        "Rome": [1, 0, 0],
    }


def test_open_analysis_round_trips_and_rejects_truncated_file(tmp_path):
    analysis, path = (
        build_analysis(
            build_entry("bed", "soft", "positive", id="007"),
            PredictionRecord(0, "No.", "", columns={"id": 8}),
        ),
        tmp_path / "a.dman",
    )
    analysis.correct(0, "neutral")
    analysis.assign_group(["bed"], "sleep")
    save_analysis(analysis, path)
    assert open_analysis(path) == analysis
    assert list(open_analysis(path).records()) == list(analysis.records())
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"a\.dman is truncated"):
        open_analysis(path)


def test_open_format_1_keeps_corrections_and_sweep():
    analysis = open_analysis(Path(__file__).with_name("format-1.dman"))
    assert (analysis.row_counts.row_count, analysis.label_of(0), analysis.sweep.count) == (
        3,
        "neutral",
        3,
    )


def test_open_format_2_keeps_categories_and_model_comparison():
    analysis = open_analysis(Path(__file__).with_name("format-2.dman"))
    assert (analysis.entries[1].aspect_key, analysis.model_comparison.labeled_count) == (
        "food quality",
        2,
    )


def test_open_format_3_keeps_implicit():
    analysis = open_analysis(Path(__file__).with_name("format-3.dman"))
    assert [record["implicit"] for record in analysis.records()] == [True, False, None]
    assert analysis.provenance.occlusion_supervised


def test_findings_keep_implicit_aspects_out_of_noun_groups(tmp_path):
    expressions = ["drains the battery", "Drains the battery!", "expensive"]
    analysis = build_analysis(
        build_entry("battery", "weak", "negative"),
        build_entry("expensive wine", "sour", "negative"),
        *(
            replace(build_entry(text, text, "negative", text=text), implicit=True)
            for text in expressions
        ),
    )
    assert {
        summary.group: (summary.mentions, summary.implicit) for summary in analysis.findings()
    } == {
        "battery": (1, False),
        "expensive wine": (1, False),
        "drains the battery": (2, True),
        "expensive": (1, True),
    }
    save_analysis(analysis, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert 'expensive</h4><span class="implicit-tag"' in html
    analysis.assign_group(["drains the battery"], "battery")
    assert analysis.mention_counts.loc["battery", "negative"] == 2


def test_html_report_escapes_user_text(tmp_path):
    script = "<script>alert(1)</script>"
    analysis = build_analysis(
        *[
            build_entry(
                script, "<b>", "positive", "negative", 0.95, **{script: script if index % 2 else ""}
            )
            for index in range(24)
        ]
    )
    save_analysis(analysis, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in html and "&lt;script&gt;" in html


@pytest.mark.parametrize(
    "values", [["Toyota Camry 2019", "Store 1042"], ["May Fair 12", "Mars 2000 XL"]]
)
def test_column_counts_do_not_parse_names_as_dates(values):
    analysis = build_analysis(
        *(build_entry("bed", "soft", "positive", name=name) for name in values)
    )
    assert sorted(analysis.count_by_column("name").index) == sorted(values)


def test_column_counts_parse_thousands_separators():
    prices = (f"{20 * index:,}" for index in range(100))
    analysis = build_analysis(
        *(build_entry("bed", "soft", "positive", price=price) for price in prices)
    )
    assert "1500 to 1980" in analysis.count_by_column("price").index


def test_copy_edits_applies_corrections_and_groups_to_matching_entries():
    bed, tap = build_entry("bed", "soft", "positive"), build_entry("tap", "old", "negative")
    source, target = (
        build_analysis(bed, tap),
        build_analysis(build_entry("pillow", "hard", "negative"), tap),
    )
    for entry_index in (0, 1):
        source.correct(entry_index, "neutral")
    source.assign_group(["tap"], "Plumbing")
    target.copy_corrections_from(source)
    assert (target.corrections, target.mention_counts.index.tolist()) == (
        {1: "neutral"},
        ["pillow", "plumbing"],
    )


def test_findings_rejects_unknown_order():
    analysis = build_analysis(build_entry("bed", "soft", "positive"))
    with pytest.raises(InputError, match="mentions, liked, disliked, got 'dislike'"):
        analysis.findings("dislike")


@pytest.mark.parametrize(
    ("index", "label", "message"), [(0, "good", "got 'good'"), (1, "neutral", "entry=1")]
)
def test_correct_names_the_invalid_argument(index, label, message):
    with pytest.raises(InputError, match=message):
        build_analysis(build_entry("bed", "soft", "positive")).correct(index, label)


def test_correct_discards_metrics_that_were_being_computed(monkeypatch):
    analysis = build_analysis(build_entry("wine", "fine", "positive", "negative"))
    original = dataset_analysis.compute_metrics

    def correct_during_computation(*arguments):
        monkeypatch.undo()
        analysis.correct(0, "positive")
        return original(*arguments)

    monkeypatch.setattr(dataset_analysis, "compute_metrics", correct_during_computation)
    assert [analysis.metrics.accuracy.value, analysis.metrics.accuracy.value] == [0, 1]
