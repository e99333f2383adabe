"""Any Hugging Face sequence classifier, behind the interface of the other architectures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from dman.models.base import SinglePassClassifier
from dman.models.batches import EncoderInputs, pad_rows
from dman.models.configs import HuggingFaceConfig
from dman.models.outputs import WordScoreFeatures
from dman.models.transformer_loading import register_attention
from dman.text.passage import AspectQuery
from dman.text.verbatim import VerbatimTokenizer

MAX_EAGER_TOKENS = 1_024  # eager attention returns [token, token] weights for every layer and head


class HuggingFaceClassifier(SinglePassClassifier):
    """Its logits are the wrapped model's, and its word scores are the last layer's attention.

    The attention is that from an encoder's first token, or from a decoder's last.

    Attributes:
        tokenizer: Builds its inputs.
        supports_padding: If false, each row of a batch gets a forward pass of its own.
    """

    def __init__(
        self,
        transformer: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerFast,
        config: HuggingFaceConfig,
    ) -> None:
        """Take ownership of `transformer`, and copy `tokenizer`."""
        super().__init__(transformer, replace(config, hidden_size=transformer.config.hidden_size))
        self._is_encoder = type(transformer.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        self._uses_sdpa = self._is_encoder and transformer.is_backend_compatible()
        transformer.set_attn_implementation(register_attention() if self._uses_sdpa else "eager")
        self._input_names = tuple(tokenizer.model_input_names)
        self.spec = replace(self.spec, supports_masking=tokenizer.mask_token_id is not None)
        self.supports_padding = transformer.config.pad_token_id is not None
        limits = [tokenizer.model_max_length, *_list_position_limits(transformer)]
        limits += [] if self._uses_sdpa else [MAX_EAGER_TOKENS]
        self.tokenizer = VerbatimTokenizer.from_transformers(
            tokenizer, not self.spec.is_whole_text, int(min(limits))
        )

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> WordScoreFeatures:
        """Compute the logits and the attention."""
        if len(queries) > 1 and not self.supports_padding:
            return self._run_singly(queries, input_embeddings)
        inputs = self.build_inputs(queries)
        options = {"attention_query_count": 1} if self._uses_sdpa else {}
        logits, attention = self._run_transformer(inputs, input_embeddings, **options)
        token_index = 0 if self._is_encoder else inputs.attention_mask.sum(-1) - 1
        attention = attention[torch.arange(len(queries), device=self.device), token_index]
        return WordScoreFeatures(logits, attention[:, None] @ inputs.token_to_word_matrix.mT)

    def compute_encoder_attention(self, query: AspectQuery) -> Tensor:
        """Return the last layer's mean attention from the aspect, or else from every word."""
        inputs = self.build_inputs([query])
        first, stop = (0, len(query.passage)) if self.spec.is_whole_text else query.aspect
        weights = inputs.pooling_matrix[0, first:stop].mean(0)
        _, attention = self._run_transformer(inputs, None)
        return inputs.token_to_word_matrix[0] @ (weights @ attention[0])

    def build_inputs(self, queries: Sequence[AspectQuery]) -> EncoderInputs:
        """Return what the model's own tokenizer returns for each text, or (text, aspect) pair."""
        tokenizer, passages = self.tokenizer, [query.passage for query in queries]
        suffixes = [(*query.term_ids, *tokenizer.pair_suffix_ids) for query in queries]
        inputs = EncoderInputs.from_passages(
            passages, self.encoder.pad_token_id, self.device, suffixes
        )
        type_ids = [*map(tokenizer.build_token_type_ids, queries)]
        return replace(inputs, token_type_ids=pad_rows(type_ids, 0, self.device))

    def _run_singly(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None
    ) -> WordScoreFeatures:
        rows = [
            self([query], None if input_embeddings is None else input_embeddings[index, None])
            for index, query in enumerate(queries)
        ]
        scores = nn.utils.rnn.pad_sequence([row.word_scores[0, 0] for row in rows], True)
        return WordScoreFeatures(torch.cat([row.logits for row in rows]), scores[:, None])

    def _run_transformer(
        self, inputs: EncoderInputs, input_embeddings: Tensor | None, **options: Any
    ) -> tuple[Tensor, Tensor]:
        """Return the logits, and the last layer's mean attention, [batch, token, token]."""
        if input_embeddings is None:
            options["input_ids"] = inputs.input_ids
        else:
            options["inputs_embeds"] = input_embeddings
        if "token_type_ids" in self._input_names:
            options["token_type_ids"] = inputs.token_type_ids
        output = self.encoder.transformer(
            attention_mask=inputs.attention_mask.long(),
            output_attentions=True,
            return_dict=True,
            **options,
        )
        return output.logits, output.attentions[-1].detach().mean(1)


def _list_position_limits(transformer: transformers.PreTrainedModel) -> list[int]:
    """Return the config's limit, and that of each table that starts after its padding index."""
    limits = [getattr(transformer.config, "max_position_embeddings", 0)]
    limits += [
        module.num_embeddings - module.padding_idx - 1
        for name, module in transformer.named_modules()
        if name.endswith("position_embeddings")
        and isinstance(module, nn.Embedding)
        and module.padding_idx is not None
    ]
    return [limit for limit in limits if limit > 0]
