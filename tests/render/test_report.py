import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dman import InputError, Report
from dman.render.highlighted_text import render_excerpt
from dman.render.model_comparison import describe_agreement

TEXT = "The <i>pie</i> & \x07 pie were **good** for $1 or $2 <script>alert(1)</script>, the tea bad"


@pytest.fixture(scope="module")
def report(analyzer):
    return analyzer.explain(TEXT, [(4, 14), "tea"], k=50, checks=True)


def test_save_json_stores_provenance_and_round_trips(report, tmp_path):
    report.save(tmp_path / "saved.json")
    stored = json.loads((tmp_path / "saved.json").read_text())
    assert (stored["format"], stored["settings"]["k"]) == (3, 50)
    assert stored["provenance"]["model"] == "dman"
    assert Report.open(tmp_path / "saved.json") == report


def test_open_format_1_uses_default_labels():
    report = Report.open(Path(__file__).with_name("format-1.json"))
    [explanation] = report
    assert (explanation.aspect, explanation.prediction) == ("tea", "negative")
    assert explanation.checks.captum_attributions.label == "negative"
    assert report.provenance.labels.names == ("negative", "neutral", "positive")


def test_open_format_2_keeps_category():
    report = Report.open(Path(__file__).with_name("format-2.json"))
    assert (report[0].aspect, report[0].start) == ("laptop price", None)
    assert report[0].discussed > 0.5
    assert "1-attribute" in report.figures()


def test_open_format_3_keeps_implicit_and_supervision():
    report = Report.open(Path(__file__).with_name("format-3.json"))
    assert [(record["aspect"], record["implicit"]) for record in report.records()] == [
        ("Keeps crashing", True)
    ]
    assert (report[0].context_words, report[0].non_aspect_words) == ([0, 1, 2], [2])
    assert report.provenance.occlusion_supervised


def test_to_html_states_the_supervision_of_a_format_1_file():
    html = Report.open(Path(__file__).with_name("format-1.json")).to_html()
    assert "trained toward opinion words" in html and "toward occlusion" not in html


def test_describe_agreement_names_the_model_that_marks_an_aspect_implicit():
    first = Report.open(Path(__file__).with_name("format-3.json"))
    second = replace(
        first,
        explanations=(replace(first[0], implicit=False),),
        provenance=replace(first.provenance, model="other"),
    )
    expected = f"Only {first.provenance.model} marks “Keeps crashing” as implicit"
    assert expected in describe_agreement(first, second)
    assert expected in describe_agreement(second, first)
    assert "implicit" not in describe_agreement(first, first)


def test_render_excerpt_shades_top_words_inside_the_aspect():
    html = ElementTree.fromstring(render_excerpt("It keeps crashing.", (3, 17), [(9, 17, 0.7)]))
    spans = [(span.text, span.get("class"), "style" in span.attrib) for span in html]
    assert spans == [("keeps ", "aspect", False), ("crashing", "aspect", True)]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:-30], "damaged"),
        (lambda text: "[1]", "something else"),
        (lambda text: text.replace('"format": 3', '"format": 4'), "later DMAN"),
        (lambda text: text.replace('"steps"', '"stops"'), "damaged"),
        (lambda text: text.replace('"token": [', '"token": [0.5, '), "do not fit"),
    ],
)
def test_from_json_rejects_corrupt_content(report, corrupt, message):
    with pytest.raises(InputError, match=f"saved.json.*{message}"):
        Report.from_json(corrupt(report.to_json().decode()).encode(), "saved.json")


def test_to_html_is_self_contained_and_escapes_text(report):
    html = report.to_html()
    assert "&lt;script&gt;" in html
    assert not any(fragment in html for fragment in ("<script", "<i>pie", "http://", "https://"))
    assert html.count('src="data:image/svg+xml') == len(report.figures())


def test_figures_are_valid_svg_with_escaped_text(report):
    figures = report.figures()
    assert {"aspects", "1-words", "1-graph2", "1-spans1", "2-deletion", "2-response-k"} <= {
        *figures
    }
    for name in (name for name in figures if not name.startswith("2")):
        tags = {
            element.tag.rpartition("}")[2]
            for element in ElementTree.fromstring(figures[name].to_svg()).iter()
        }
        assert "svg" in tags and not tags & {"script", "i"}


def test_notebook_display_shows_cards_and_figures(report):
    assert report._repr_html_().count('class="card"') == 2
    assert report.figures()["1-tree"]._repr_svg_().startswith("<svg")
