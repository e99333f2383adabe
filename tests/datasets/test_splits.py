import pytest

from dman import InputError
from dman.data.sample import load_sample
from dman.datasets.registry import DATASETS
from dman.datasets.splits import load_corpus, load_splits

NAMES = ["lap14", "rest14", "mams"]
HEADER = "s_id\tsentence\ttarget_tags\topinion_words_tags\n"


def format_xml(*texts):
    term = '<aspectTerms><aspectTerm term="x" polarity="negative" from="4" to="8"/></aspectTerms>'
    sentences = (
        f'<sentence id="{n}"><text>{text}</text>{term}</sentence>' for n, text in enumerate(texts)
    )
    return f"<sentences>{''.join(sentences)}</sentences>"


@pytest.fixture
def data_directory(tmp_path):
    files = {}
    for name in NAMES:
        dataset = DATASETS[name]
        unique_texts = [f"The soup of {name} was number {n}." for n in range(60)]
        files[dataset.train[0]] = format_xml(
            "The soup  wasn't apealing.", "THE SOUP LEAKED!", *unique_texts
        )
        files[dataset.test[0]] = format_xml(
            "The soup leaked." if name == "mams" else f"The soup of {name}."
        )
        files[(*dataset.validation, "unused")[0]] = format_xml("The soup of lap14 was number 1.")
        target, opinion = (
            r"The\O soup\B was\O n't\O appealing\O .\O",
            r"The\O soup\O was\O n't\O appealing\B .\O",
        )
        files[f"{dataset.towe}/train.tsv"] = f"{HEADER}0\t-\t{target}\t{opinion}\n"
        files[f"{dataset.towe}/test.tsv"] = HEADER
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    return tmp_path


def test_load_splits_excludes_held_out_sentences_across_datasets(data_directory):
    splits = load_splits(data_directory, NAMES)
    training_texts = {example.text for example in splits.train}
    assert {example.source for example in splits.validation} == set(NAMES)
    assert training_texts.isdisjoint(example.text for example in splits.validation)
    assert "THE SOUP LEAKED!" not in training_texts


def test_load_splits_aligns_towe_opinions_despite_spelling(data_directory):
    splits = load_splits(data_directory, NAMES)
    annotated = [e for e in splits.train + splits.validation if e.mentions[0].opinions]
    assert [e.text[slice(*e.mentions[0].opinions[0])] for e in annotated] == ["apealing"]


def test_load_splits_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Laptops_Test_Gold\.xml is missing"):
        load_splits(tmp_path, NAMES)


def test_load_corpus_excludes_sample():
    assert {e.text for e in load_corpus()}.isdisjoint(e.text for e in load_sample())


def test_load_splits_excludes_rest16_copy_of_rest15_test_set(tmp_path):
    sentences = {
        "rest15_train": "the $T$ was fine",
        "rest15_test": "the $T$ -LRB- hot -RRB- was n't bad",
        "rest16_train": "The $T$ (hot) wasn't bad!",
        "rest16_test": "no $T$",
    }
    (tmp_path / "term-3line").mkdir()
    for name, sentence in sentences.items():
        (tmp_path / "term-3line" / f"{name}.raw").write_text(f"{sentence}\nsoup\n1\n")
    splits = load_splits(tmp_path, ["rest15", "rest16"])
    assert [e.text for e in splits.train + splits.validation] == ["the soup was fine"]
