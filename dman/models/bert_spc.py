"""BERT-SPC (Song et al., 2019), the baseline of both papers: a classifier on the first token."""

from collections.abc import Sequence

import transformers
from torch import Tensor, nn

from dman.models.base import SinglePassClassifier
from dman.models.configs import BertSpcConfig
from dman.models.outputs import WordScoreFeatures
from dman.text.passage import AspectQuery


class BertSpc(SinglePassClassifier):
    """A sentence-pair classifier. Its word scores are the encoder's attention from [CLS]."""

    def __init__(self, transformer: transformers.PreTrainedModel, config: BertSpcConfig) -> None:
        """Add an untrained head to a pretrained encoder."""
        super().__init__(transformer, config)
        self.classifier = nn.Linear(config.hidden_size, len(config.labels))

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> WordScoreFeatures:
        """Compute the logits and the attention."""
        inputs = self.build_inputs(queries)
        hidden_states, attention = self.encoder.encode_with_attention(inputs, input_embeddings)
        logits = self.classifier(self.project(self.dropout(hidden_states[:, 0])))
        return WordScoreFeatures(logits, attention[:, :1])
