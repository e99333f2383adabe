import shutil

import pytest

from dman.checkpoint.huggingface_config import build_huggingface_config
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY
from dman.render.model_cards import build_classifier_card, read_checkpoint_card, render_model_list

BUNDLED = BUNDLED_CHECKPOINTS_DIRECTORY.resolve()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dman", "2-step supervised attribution"),
        ("dman-paper", "DMAN on bert-base-uncased. Classifies aspect terms."),
        ("tbgcn", "no attribution steps"),
        ("acmagcnn", "Finds and classifies 92 aspect categories"),
    ],
)
def test_read_checkpoint_card_describes_bundled_model(name, expected):
    card = read_checkpoint_card(BUNDLED / name)
    assert expected in card.description
    assert "<table>" in card.body
    assert "non-commercial" in card.body
    assert "](" not in card.body


def test_render_model_list_keeps_names_as_text(tmp_path):
    name = "*a* [b](http://example.com) ![c](d.png) <img src=x> `e` &amp;"
    shutil.copy(BUNDLED / "tbgcn" / "config.json", tmp_path)
    (tmp_path / "loss.svg").write_text("<svg/>")
    (tmp_path / "README.md").write_text(f"# mine\n\nFrom {name}.\n\n![Loss](loss.svg)\n")
    html = render_model_list({name: read_checkpoint_card(tmp_path)}, name)
    assert (
        html.count("*a* [b](http://example.com) ![c](d.png) &lt;img src=x&gt; `e` &amp;amp;") == 2
    )
    assert html.count("<img") == html.count('<img alt="Loss" src="data:image/svg+xml') == 1


def test_build_classifier_card_states_assumed_kind_and_labels():
    config = build_huggingface_config("mine", {"model_type": "bert"}, label_names=["bad", "good"])
    expected = "whole-text classifier (assumed), with the labels bad, good"
    assert expected in build_classifier_card(config).description
