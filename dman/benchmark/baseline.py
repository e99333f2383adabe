"""The baseline: a float32 BERT-base sentence-pair classifier, and Captum on it.

Its classifier layer is untrained, which costs the same time as a trained one.
"""

from collections.abc import Sequence

import torch
from captum.attr import LayerIntegratedGradients
from torch import Tensor
from transformers import AutoModelForSequenceClassification, BertTokenizer

from dman.models.transformer_loading import suppress_loading_output
from dman.pretrained import get_encoder_directory
from dman.schemas.encoders import BERT
from dman.schemas.labels import DEFAULT_LABELS

BATCH_SIZE = 32
IG_STEP_COUNT = 50


class Baseline:
    """BERT on "[CLS] text [SEP] aspect [SEP]"."""

    def __init__(self, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        """Load BERT with an untrained classifier."""
        directory, self.device = get_encoder_directory(BERT), device
        self.tokenizer = BertTokenizer.from_pretrained(directory)
        with suppress_loading_output():
            model = AutoModelForSequenceClassification.from_pretrained(
                directory, num_labels=len(DEFAULT_LABELS)
            )
        self.model = model.eval().requires_grad_(False).to(device, dtype)

    @torch.inference_mode()
    def predict(self, pairs: Sequence[tuple[str, str]]) -> list[int]:
        """Predict labels with no explanation, in batches sorted by length."""
        encoded = [self.tokenizer(*pair) for pair in pairs]
        encoded.sort(key=lambda inputs: len(inputs["input_ids"]))
        labels = []
        for start in range(0, len(encoded), BATCH_SIZE):
            batch = self.tokenizer.pad(encoded[start : start + BATCH_SIZE], return_tensors="pt")
            labels += self.model(**batch.to(self.device)).logits.argmax(-1).tolist()
        return labels

    def explain(self, text: str, aspect: str) -> list[float]:
        """Return one score per token, from `LayerIntegratedGradients` at the embeddings."""
        inputs = self.tokenizer(text, aspect, return_tensors="pt").to(self.device)

        def predict_probabilities(input_ids: Tensor, token_type_ids: Tensor) -> Tensor:
            return self.model(input_ids, token_type_ids=token_type_ids).logits.softmax(-1)

        input_ids, token_type_ids = inputs["input_ids"], inputs["token_type_ids"]
        with torch.no_grad():
            target = predict_probabilities(input_ids, token_type_ids).argmax(-1)
        scores = LayerIntegratedGradients(
            predict_probabilities, self.model.bert.embeddings
        ).attribute(
            input_ids, torch.zeros_like(input_ids), target, (token_type_ids,), n_steps=IG_STEP_COUNT
        )
        return scores[0].sum(-1).tolist()
