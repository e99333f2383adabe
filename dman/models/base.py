"""The interface of every architecture. `docs/architecture.md` says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Generic, TypeVar

import torch
import transformers
from torch import Tensor, nn

from dman.models.batches import AspectBatch, EncoderInputs
from dman.models.configs import ModelConfig
from dman.models.encoder import Encoder
from dman.models.losses import compute_classification_loss
from dman.models.outputs import Features, ModelOutput, PassageEncoding, WordScoreFeatures
from dman.models.training_types import TrainingStage
from dman.schemas.settings import Settings
from dman.schemas.training import TrainingConfig
from dman.text.passage import AspectQuery, Passage

FeaturesT = TypeVar("FeaturesT", bound=Features)


class AspectClassifier(nn.Module, ABC, Generic[FeaturesT]):
    """An encoder and a head. No call stores state on it, so threads may share it.

    A prediction has two parts: `compute_features` is expensive and independent of the settings,
    and `predict` is cheap. `spec` says which of the optional methods a model supports.
    """

    def __init__(self, transformer: transformers.PreTrainedModel, config: ModelConfig) -> None:
        """Add LoRA to a pretrained encoder. Submodule names are the checkpoint's tensor keys."""
        super().__init__()
        self.config, self.spec = config, config.spec
        self.encoder = Encoder(transformer, config.lora_rank, config.lora_scale)
        sizes = self.encoder.hidden_size, config.hidden_size
        self.project = nn.Identity() if sizes[0] == sizes[1] else nn.Linear(*sizes)
        self.dropout = nn.Dropout(0.1)

    @property
    def device(self) -> torch.device:
        """The device of the weights."""
        return next(self.parameters()).device

    @property
    def shares_passage_encodings(self) -> bool:
        """Whether `compute_features` can use `encode_passages`' result instead of the encoder."""
        return False

    @abstractmethod
    def compute_features(
        self,
        queries: Sequence[AspectQuery],
        encodings: Sequence[PassageEncoding] | None = None,
        reduced_precision: bool = False,
    ) -> FeaturesT:
        """Compute everything that does not depend on the settings.

        Args:
            queries: The aspects, one for each row of the result.
            encodings: The encoding of each query's passage, if `shares_passage_encodings`.
            reduced_precision: Whether a CPU may compute gradients in bfloat16.
        """

    @abstractmethod
    def predict(self, features: FeaturesT, settings: Settings) -> ModelOutput:
        """Finish a prediction, with no encoder pass and no gradient computation."""

    def replace_graph(self, features: FeaturesT, queries: Sequence[AspectQuery]) -> FeaturesT:
        """Return the features of `queries`, which differ from before only in edges and spans."""
        return self.compute_features(queries)

    # Optional: `spec.supports_input_gradients`

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> Features:
        """Compute uncalibrated logits that are differentiable in the input embeddings.

        Args:
            queries: The aspects. With `input_embeddings`, no two may share a passage object.
            input_embeddings: Replaces the embeddings of `build_inputs`, [batch, token, hidden].
        """
        raise NotImplementedError

    def embed_tokens(self, input_ids: Tensor) -> Tensor:
        """Return the input embeddings, [text, token, hidden]."""
        return self.encoder.embed_tokens(input_ids)

    # Optional: `spec.supports_encoder_attention`

    def compute_encoder_attention(self, query: AspectQuery) -> Tensor:
        """Return the last encoder layer's mean attention from the aspect's tokens, [word]."""
        inputs = self.build_inputs([query])
        if query.category_ids:
            weights = inputs.token_type_ids[0]
        else:
            weights = inputs.pooling_matrix[0, slice(*query.aspect)].sum(0)
        _, attention = self.encoder.encode_with_attention(inputs)
        return weights / weights.sum() @ attention[0]

    # Optional: `spec.extracts_aspects`

    def compute_extraction_logits(self, hidden_states: Tensor, word_mask: Tensor) -> Tensor:
        """Map the output of `encode` to [text, word, tagger, tag], or to [text, category]."""
        raise NotImplementedError

    def encode_passages(self, passages: Sequence[Passage]) -> list[PassageEncoding]:
        """Encode passages with no aspect, and extract their aspects if the model can."""
        inputs = self.build_passage_inputs(passages)
        hidden_states = self.encode(inputs)
        word_embeddings, probabilities = self.project(hidden_states), None
        if self.spec.extracts_aspects:
            logits = self.compute_extraction_logits(hidden_states, inputs.word_mask)
            probabilities = (logits.sigmoid() if self.spec.categories else logits.softmax(-1)).cpu()
        return [
            PassageEncoding(
                word_embeddings[row, : len(passage)],
                None if probabilities is None else probabilities[row],
            )
            for row, passage in enumerate(passages)
        ]

    # Training

    def build_training_stages(self, config: TrainingConfig) -> list[TrainingStage]:
        """Return the stages to train in order. The default is one, with cross-entropy."""
        return [
            TrainingStage(
                title="epoch",
                compute_loss=partial(compute_classification_loss, self, config),
                epochs=config.epochs,
                extra_decay_epochs=config.extra_decay_epochs,
                frozen_layers=config.frozen_layers,
                trains_extraction=self.spec.extracts_aspects,
            )
        ]

    # Encoder inputs and outputs

    def build_inputs(self, queries: Sequence[AspectQuery]) -> EncoderInputs:
        """Return the encoder's main input, with one row for each query."""
        if self.config.pair_input:
            return EncoderInputs.from_pairs(queries, self.encoder.pad_token_id, self.device)
        return self.build_passage_inputs([query.passage for query in queries])

    def build_passage_inputs(self, passages: Sequence[Passage]) -> EncoderInputs:
        """Return the encoder's input for passages with no aspect."""
        return EncoderInputs.from_passages(passages, self.encoder.pad_token_id, self.device)

    def build_batch(
        self, queries: Sequence[AspectQuery], passages: Sequence[Passage] = ()
    ) -> AspectBatch:
        """Collate queries. Without pair input, queries of one passage share an encoder row.

        Args:
            queries: The aspects.
            passages: Without pair input, these are the encoder's first rows, even with no query.
        """
        if self.config.pair_input:
            return AspectBatch.from_inputs(self.build_inputs(queries), range(len(queries)), queries)
        return AspectBatch.from_shared_passages(
            queries, self.encoder.pad_token_id, self.device, passages
        )

    def encode(self, inputs: EncoderInputs, input_embeddings: Tensor | None = None) -> Tensor:
        """Return the encoder's hidden state of each word, [text, word, hidden]."""
        return self.dropout(self.encoder(inputs, input_embeddings))


class SinglePassClassifier(AspectClassifier[WordScoreFeatures]):
    """A model with no settings. A subclass needs only its layers and `forward`."""

    @abstractmethod
    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> WordScoreFeatures:
        """Compute the logits, and one score per word for each name in `spec.scores`."""

    def compute_features(
        self,
        queries: Sequence[AspectQuery],
        encodings: Sequence[PassageEncoding] | None = None,
        reduced_precision: bool = False,
    ) -> WordScoreFeatures:
        """Run `forward`."""
        return self(queries)

    def predict(self, features: WordScoreFeatures, settings: Settings) -> ModelOutput:
        """Calibrate the logits and name the word scores."""
        word_scores = dict(zip(self.spec.scores, features.word_scores.unbind(1), strict=True))
        return ModelOutput(features.logits / self.config.temperature, word_scores)
