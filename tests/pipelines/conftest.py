import pytest


@pytest.fixture(scope="session")
def model_directory(tiny_config, tmp_path_factory):
    """The directory of an untrained checkpoint, which tests must not change."""
    import torch

    from dman.checkpoint.loading import build_model, save_checkpoint

    directory = tmp_path_factory.mktemp("pipelines") / "tiny"
    torch.manual_seed(0)
    save_checkpoint(build_model(tiny_config).model, directory)
    return directory


@pytest.fixture(scope="session")
def tiny_analyzer(model_directory):
    from dman import Analyzer

    return Analyzer.load(model_directory)
