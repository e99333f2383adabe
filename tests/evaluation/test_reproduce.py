import pytest

from dman.cli.main import main
from dman.evaluation import experiment_runner
from dman.experiments.config import list_bundled_experiments, load_experiment
from dman.experiments.results import load_results
from dman.models.registry import parse_model_config
from dman.schemas.training import TrainingConfig
from dman.serialization import from_json_object, to_json_object

IGNORED_KEYS = dict.fromkeys(["temperature", "implicit_aspects"])
CONFIG = """title = "Small"
model = "{model}"
datasets = ["rest15"]
explain = ["rest15"]
[config]
width = 16
heads = 2
ffn_width = 16
[recipe]
epochs = 25
frozen_layers = 0
pieces_per_batch = 100
encoder_rate = 0.01
head_rate = 0.01
"""


@pytest.fixture
def command(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr(experiment_runner, "BERT", tiny_config.encoder)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data" / "term-3line").mkdir(parents=True)
    for split, numbers in (("train", range(30)), ("test", range(30, 34))):
        rows = (
            f"the $T$ was {word} {n}\nsoup\n{code}\n"
            for n in numbers
            for word, code in (("great", 1), ("awful", -1))
        )
        (tmp_path / "data" / "term-3line" / f"rest15_{split}.raw").write_text("".join(rows))

    def run(config):
        (tmp_path / "small.toml").write_text(config)
        return main(["reproduce", "small.toml"])

    return run


@pytest.mark.parametrize("model", ["tbgcn", "bert-spc"])
@pytest.mark.slow
def test_reproduce_writes_a_results_file(command, tmp_path, capsys, model):
    assert command(CONFIG.format(model=model)) == 0
    result = load_results(load_experiment("small.toml"), tmp_path / "results")["rest15"]
    assert (result.metrics.count, result.metrics.accuracy.value) == (8, 1)
    assert result.training["recipe"]["epochs"] == 25
    assert result.comparison.count == 8

    assert command(CONFIG.format(model=model).replace("25", "24")) == 1
    assert "is from another config" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width = 16", "width = 0", "width"),
        ("heads = 2", "heads = 3", "divide"),
        ("epochs", "epocs", "epocs"),
        ("explain", "explian", "explian"),
        ('"Small"', "", "not TOML"),
    ],
)
def test_reproduce_names_an_invalid_config_entry(command, capsys, old, new, message):
    assert command(CONFIG.format(model="tbgcn").replace(old, new)) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", list_bundled_experiments())
def test_bundled_results_match_the_bundled_configs(name):
    experiment = load_experiment(name)
    assert {*experiment.published} <= {*experiment.datasets}
    assert {*load_results(experiment)} == {*experiment.datasets}
    for dataset, result in load_results(experiment).items():
        config, recipe = experiment_runner.resolve_experiment_config(experiment, dataset)
        assert from_json_object(TrainingConfig, result.training["recipe"]) == recipe
        stored = parse_model_config(result.model)
        # These results predate `implicit_aspects`, which has no effect without extraction.
        assert to_json_object(stored) | IGNORED_KEYS == to_json_object(config) | IGNORED_KEYS
