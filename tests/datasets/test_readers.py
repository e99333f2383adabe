"""The multi-domain datasets, on small files in their formats."""

import json

import pytest

from dman.datasets.registry import DATASETS
from dman.datasets.splits import load_corpus, load_splits


def read_example(tmp_path, name, content):
    path = tmp_path / "file"
    path.write_text(content, encoding="utf-8")
    [example] = DATASETS[name].reader(path, name)
    mentions = [
        (*(example.text[start:end] for start, end in m.spans), m.label, m.implicit)
        for m in example.mentions
    ]
    return example.text, mentions


def test_read_memd_merges_an_aspects_quadruples_and_keeps_implicit_opinions(tmp_path):
    def make_quadruple(aspect, opinion, sentiment):
        aspect, opinion = ({"from": start, "to": end} for start, end in (aspect, opinion))
        return {"aspect": aspect, "opinion": opinion, "sentiment": sentiment}

    sentence = {
        "raw_words": "The zip ( metal ) is n't loud , and smooth . Too pricey !",
        "quadruples": [
            make_quadruple((1, 2), (6, 8), "POS"),
            make_quadruple((1, 2), (10, 11), "POS"),
            make_quadruple((-1, -1), (12, 14), "NEG"),
            make_quadruple((-1, -1), (-1, -1), "NEG"),
        ],
    }
    assert read_example(tmp_path, "memd", json.dumps([sentence])) == (
        "The zip (metal) isn't loud, and smooth. Too pricey!",
        [("zip", "n't loud", "smooth", "positive", False), ("Too pricey", "negative", True)],
    )


def test_read_dmaste_reads_inclusive_ranges_and_conflicting_labels(tmp_path):
    line = (
        "The lid seal is tight but ugly . It doesn 't leak .####"
        "[([1, 2], [4], 'POS'), ([1, 2], [6], 'NEG'), ([-1], [9, 11], 'POS')]####Home\n"
    )
    assert read_example(tmp_path, "dmaste", line) == (
        "The lid seal is tight but ugly. It doesn't leak.",
        [("lid seal", "tight", "ugly", "conflict", False), ("doesn't leak", "positive", True)],
    )


def test_read_oats_locates_the_target_nearest_to_its_opinion(tmp_path):
    line = (
        "I booked a room online , and that room wasn ' t clean .####"
        "[['room', 'rooms', 'negative', \"wasn ' t clean\"], ['NULL', 'x', 'positive', 'booked']]\n"
    )
    (tmp_path / "file").write_text(line, encoding="utf-8")
    [example] = DATASETS["oats"].reader(tmp_path / "file", "oats")
    [mention] = example.mentions
    assert example.text == "I booked a room online, and that room wasn't clean."
    assert mention.spans == ((33, 37), (38, 50))


def test_read_tsa_md_keeps_character_offsets(tmp_path):
    target = {"location": {"begin": 5, "end": 9}, "sentiment": "positive"}
    content = json.dumps([{"text": "Fast bank.", "targets": [target]}])
    assert read_example(tmp_path, "tsa-md", content) == (
        "Fast bank.",
        [("bank", "positive", False)],
    )


@pytest.mark.parametrize(
    ("train_text", "held_out_text"),
    [
        ("Nice pan . The lid fits badly .", "The lid fits badly ."),
        ("Nice pan !", "Nice pan . OK ."),
    ],
)
def test_load_splits_removes_a_review_that_shares_a_held_out_sentence(
    tmp_path, train_text, held_out_text
):
    dataset = DATASETS["dmaste"]
    files = dict.fromkeys([*dataset.train, *dataset.validation, *dataset.test], ())
    files |= {dataset.train[0]: (train_text, "Other words ."), dataset.test[1]: (held_out_text,)}
    for path, texts in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("".join(f"{text}####[]####Home\n" for text in texts))
    assert [example.text for example in load_splits(tmp_path, ["dmaste"]).train] == ["Other words."]


def test_load_corpus_leaves_no_annotation_in_the_text():
    corpus = load_corpus()
    assert [example.text for example in corpus if {*"[]{}|"} & {*example.text}] == []
    assert all(e.implicit_exhaustive for e in corpus for m in e.mentions if m.implicit)
