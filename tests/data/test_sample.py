"""The bundled sample, opened as a table."""

from datetime import date

from dman.data.sample import load_sample, sample
from dman.data.table import open_table


def test_sample_has_one_row_per_aspect_when_labeled():
    table = open_table(sample())
    table.require_labels()
    assert ",".join(table.header) == "id,domain,date,stars,text,aspect,start,end,label,opinions"
    rows = list(table.iter_rows())
    assert [(r.text, r.start, r.end, r.label, set(r.opinions)) for r in rows if r.aspect] == [
        (e.text, m.start, m.end, m.label, set(m.opinions))
        for e in load_sample()
        for m in e.mentions
    ]
    assert {date.fromisoformat(row.columns["date"]).year for row in rows} == {2026}


def test_sample_has_one_row_per_review_when_unlabeled():
    table = open_table(sample(labeled=False))
    assert table.header == ["id", "domain", "date", "stars", "text"]
    assert not table.has_aspects and not table.has_labels
    assert [row.text for row in table.iter_rows()] == [example.text for example in load_sample()]
