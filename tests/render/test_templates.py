"""Escaping in the HTML templates."""

from pathlib import Path
from xml.etree import ElementTree

from dman import Report
from dman.render.cards import render_card
from dman.render.html_components import render_titled_table
from dman.render.text_table import TextTable


def test_titled_table_escapes_every_field():
    text = '<b>"a" & \x07'
    html = render_titled_table(TextTable(text, [text], [[text]], text), [(text, text)])
    root, expected = ElementTree.fromstring(f"<div>{html}</div>"), '<b>"a" & \ufffd'
    assert [*root.itertext()] == [expected] * 5
    assert root.find(".//button").get("data-action") == expected


def test_card_concatenates_without_escaping_its_neighbors():
    explanation = Report.open(Path(__file__).with_name("format-1.json"))[0]
    root = ElementTree.fromstring("<div>" + render_card(explanation) + "</div>")
    assert root.findtext("section/header/h4") == "tea"
    assert root.findtext(".//span[@class='badge']") == "▼ negative"
