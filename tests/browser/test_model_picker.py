import pytest
from playwright.sync_api import expect

from dman.benchmark.app_server import start_app_server


@pytest.fixture(scope="module")
def classifier_directory(tmp_path_factory):
    import transformers

    tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", "the", "price", "service"]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    directory = tmp_path_factory.mktemp("models") / "tiny"
    transformers.BertForSequenceClassification(config).save_pretrained(directory)
    transformers.BertTokenizer({t: i for i, t in enumerate(tokens)}).save_pretrained(directory)
    return directory


def test_model_dialog_opens_card_and_selects_model(open_app):
    user = open_app("/How_it_works")
    user.click("button", "Models")
    entry = user.page.locator(".model").filter(has_text="TBGCN on roberta-base")
    entry.get_by_text("Model card", exact=True).click()
    expect(entry.get_by_text("non-commercial")).to_be_visible()
    user.click("button", "Use tbgcn")
    expect(user.page.get_by_role("dialog")).to_have_count(0)
    expect(user.page.get_by_text("This model has no attribution steps")).to_be_visible()


def test_model_dialog_adds_classifier_with_kind_and_label_names(open_app, classifier_directory):
    user = open_app("/How_it_works")
    user.click("button", "Models")
    user.page.get_by_text("Add a Hugging Face classifier").click()
    user.page.get_by_role("textbox", name="Hub ID or directory").fill(str(classifier_directory))
    user.page.get_by_role("textbox", name="Label names").fill("bad")
    user.click("button", "Load model")
    expect(user.page.get_by_role("alert")).to_contain_text("LABEL_0, LABEL_1")
    user.page.get_by_role("textbox", name="Label names").fill("bad, *good*")
    user.click("button", "Load model")
    expect(user.get_component("bar")).to_contain_text("whole-text classifier (assumed)")

    user.click("button", "Models")
    user.click_label("Sentence pair")
    user.click("button", "Load model")
    expect(user.get_component("bar")).to_contain_text("sentence-pair classifier")
    expect(user.get_component("how-result")).to_contain_text("*good*")
    user.click("link", "Compare models")
    expect(user.get_component("model-comparison")).to_contain_text("different labels")


class TestSharedApp:
    @pytest.fixture
    def server(self, classifier_directory):
        sharing = "--host", "127.0.0.1", "--no-token"
        options = "--kind", "sentence-pair", "--label-names", "bad,good"
        with start_app_server(*sharing, "--model", str(classifier_directory), *options) as running:
            yield running

    def test_model_dialog_lists_operators_classifier_and_has_no_form(
        self, open_app, classifier_directory
    ):
        user = open_app("/How_it_works")
        user.click("button", "Models")
        dialog = user.page.get_by_role("dialog")
        expect(dialog).to_contain_text("sentence-pair classifier, with the labels bad, good")
        expect(dialog).not_to_contain_text(str(classifier_directory.parent))
        expect(dialog.get_by_role("textbox")).to_have_count(0)
