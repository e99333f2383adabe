import pandas as pd
import pytest
import torch

from dman import Analyzer, DmanError, InputError

TEXT = "The fabric is lovely, but the buttons came off after one wash."


def assert_close_to_float32(analyzer, float32_analyzer):
    for actual, reference in zip(
        *(model.explain(TEXT, ["fabric", "buttons"]) for model in (analyzer, float32_analyzer)),
        strict=True,
    ):
        assert actual.probabilities == pytest.approx(reference.probabilities, abs=0.02)
        assert actual.scores["step2"] == pytest.approx(reference.scores["step2"], abs=0.05)


def test_bfloat16_agrees_with_float32(bfloat16, float32_analyzer):
    assert_close_to_float32(Analyzer.load(device="cpu"), float32_analyzer)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_accelerator_agrees_with_the_cpu(device, float32_analyzer):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    assert_close_to_float32(Analyzer.load(device=device), float32_analyzer)


def test_load_rejects_an_unknown_device():
    with pytest.raises(InputError, match=r"no device 'tpu'.*cpu"):
        Analyzer.load(device="tpu")


def test_engine_halves_a_batch_that_runs_out_of_memory(float32_analyzer, monkeypatch):
    frame = pd.DataFrame({"text": [f"{TEXT} Order {n}." for n in range(7)], "aspect": "fabric"})
    expected, attribute = float32_analyzer.predict(frame), float32_analyzer.engine.model.attribute

    def attribute_or_fail(words, *rest):
        if len(words) > max_rows:
            raise torch.OutOfMemoryError
        return attribute(words, *rest)

    monkeypatch.setattr(float32_analyzer.engine.model, "attribute", attribute_or_fail)
    max_rows = 2
    for actual, reference in zip(
        float32_analyzer.predict(frame)["probabilities"], expected["probabilities"], strict=True
    ):
        assert actual == pytest.approx(reference, abs=1e-5)
    max_rows = 0
    with pytest.raises(DmanError, match="out of memory"):
        float32_analyzer.predict(frame)
