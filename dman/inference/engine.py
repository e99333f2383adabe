"""A loaded model, and the batching that every caller shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from dman.checkpoint.loading import ModelWithTokenizer
from dman.devices import (
    AllocationError,
    describe_device,
    get_max_batch_tokens,
    guard_device_calls,
    select_encoder_dtype,
)
from dman.errors import InputError
from dman.inference import aspect_extraction
from dman.models.batches import batch_by_length
from dman.models.outputs import Features, ModelOutput, PassageEncoding
from dman.schemas.examples import Aspect
from dman.schemas.model_spec import WHOLE_TEXT
from dman.schemas.settings import Settings
from dman.text.categories import build_category_query
from dman.text.parser import Parser
from dman.text.passage import AspectQuery, Passage
from dman.text.tokenized_document import TokenizedDocument
from dman.text.verbatim import VerbatimDocument

T = TypeVar("T")
R = TypeVar("R")
CATEGORY_THRESHOLD = 0.3  # the probability from which a category is extracted


@dataclass(frozen=True)
class BatchOutput:
    """The features of queries of similar length."""

    indices: list[int]  # each row's index among the requested queries
    features: Features


class Engine:
    """Runs a model for inference. No call changes the model, so threads may share an engine."""

    @guard_device_calls()
    def __init__(
        self,
        network: ModelWithTokenizer,
        parser: Parser,
        device: torch.device,
        exact: bool = False,
        get_aspect_extractor: Callable[[], "Engine"] | None = None,
    ) -> None:
        """Merge the model's LoRA matrices, and move it to `device`.

        Args:
            network: The model, which can no longer be trained afterwards.
            parser: The dependency parser.
            device: The device to run on.
            exact: Whether to use float32 even where bfloat16 is faster.
            get_aspect_extractor: Returns an engine that extracts terms, if this model cannot.
        """
        self.tokenizer, self.tokenize = network.tokenizer, network.tokenize
        self.parser, self.device, self.exact = parser, device, exact
        self.model = network.model.eval().requires_grad_(False)
        self.config, self.spec = self.model.config, self.model.spec
        dtype = torch.float32 if exact else select_encoder_dtype(device)
        self.model.encoder.merge_adapters()
        self.model.encoder.set_precision(dtype)
        self.model.to(device)
        self.hardware = describe_device(device, dtype)
        self.max_batch_tokens = get_max_batch_tokens(device)
        self._reduced_precision = dtype == torch.bfloat16
        self._get_aspect_extractor = get_aspect_extractor
        # An encoding lives as long as its passage, so extraction and explanation share one pass.
        self._encodings: WeakKeyDictionary[Passage, PassageEncoding] = WeakKeyDictionary()

    def parse_texts(self, texts: Sequence[str]) -> list[TokenizedDocument]:
        """Parse and tokenize texts."""
        return [self.tokenize(document) for document in self.parser.parse(texts)]

    def extract_aspects(
        self, tokenized_documents: Sequence[TokenizedDocument], include_implicit: bool = True
    ) -> list[list[Aspect]]:
        """Extract each document's aspects in text order, or its categories by probability.

        A model without a tagger gets the default model's explicit aspects. It gets no implicit
        ones, since it was not trained to classify them. A whole-text model gets `WHOLE_TEXT`.

        Raises:
            InputError: The model has no tagger or detector, and cannot use another model's.
        """
        if self.spec.is_whole_text:
            return [[WHOLE_TEXT] for _ in tokenized_documents]
        if self.spec.extracts_aspects:
            self._encode_passages(
                passage
                for tokenized_document in tokenized_documents
                for passage in tokenized_document.passages
            )
            if self.spec.categories:
                return [
                    self._decode_categories(tokenized_document)
                    for tokenized_document in tokenized_documents
                ]
            return [
                self._decode_terms(tokenized_document, include_implicit)
                for tokenized_document in tokenized_documents
            ]
        if self.spec.categories or not self._get_aspect_extractor:
            raise InputError(
                "This model does not find aspects. Name the aspects to score.",
                code="unsupported_capability",
                capability="aspect_extraction",
            )
        extractor = self._get_aspect_extractor()
        retokenized = [
            extractor.tokenize(tokenized_document.document)
            for tokenized_document in tokenized_documents
        ]
        return extractor.extract_aspects(retokenized, include_implicit=False)

    def is_implicit(self, tokenized_document: TokenizedDocument, aspect: Aspect) -> bool:
        """Return whether the model tags `aspect` as an opinion whose aspect is not named.

        It depends on the unmasked text and the offsets alone, so an extracted aspect and the same
        one given by the user agree.
        """
        if isinstance(aspect, str) or not self.spec.extracts_implicit_aspects:
            return False
        query = tokenized_document.build_query(*aspect)
        self._encode_passages([query.passage])
        probabilities = self._get_extraction_probabilities(query.passage)
        return aspect_extraction.is_implicit(probabilities[slice(*query.aspect)])

    def build_query(self, tokenized_document: TokenizedDocument, aspect: Aspect) -> AspectQuery:
        """Return an aspect's query. A category gets the window that most probably discusses it."""
        if self.spec.is_whole_text:
            assert isinstance(tokenized_document, VerbatimDocument)
            return tokenized_document.build_whole_text_query()
        if not isinstance(aspect, str):
            return tokenized_document.build_query(*aspect)
        passages, best = tokenized_document.passages, 0
        if len(passages) > 1:
            probabilities = self.predict_category_presence(passages, [aspect] * len(passages))
            best = max(range(len(passages)), key=lambda index: probabilities[index] or 0)
        return build_category_query(tokenized_document, passages[best], aspect, self.config.lexicon)

    def predict_category_presence(
        self, passages: Sequence[Passage], categories: Sequence[str]
    ) -> list[float | None]:
        """Return the probability that each passage discusses its category, if the model can."""
        if not (self.spec.categories and self.spec.extracts_aspects):
            return [None] * len(passages)
        self._encode_passages(passages)
        return [
            self._get_category_probabilities(passage)[category]
            for passage, category in zip(passages, categories, strict=True)
        ]

    def compute_features(self, queries: Sequence[AspectQuery]) -> Iterator[BatchOutput]:
        """Run the encoder and any gradient computation, one batch at a time.

        Raises:
            AllocationError: One query does not fit in the GPU's memory.
        """
        if self.model.shares_passage_encodings:
            self._encode_passages(query.passage for query in queries)

        @torch.no_grad()
        def run_batch(indices: list[int]) -> BatchOutput:
            batch, encodings = [queries[index] for index in indices], None
            if self.model.shares_passage_encodings:
                encodings = [self._encodings[query.passage] for query in batch]
            features = self.model.compute_features(batch, encodings, self._reduced_precision)
            return BatchOutput(indices, features)

        def get_length(index: int) -> int:
            passage = queries[index].passage  # a classifier also gets tokens that are in no word
            return len(passage.input_ids) if self.spec.kind else len(passage)

        batches = batch_by_length(range(len(queries)), get_length, self.max_batch_tokens)
        return _run_with_oom_retry(batches, run_batch)

    @guard_device_calls()
    def compute_example_features(self, queries: Sequence[AspectQuery]) -> list[Features]:
        """Return each query's features as a batch of one, in order."""
        features = {
            index: batch.features.select_example(row, len(queries[index].passage))
            for batch in self.compute_features(queries)
            for row, index in enumerate(batch.indices)
        }
        return [features[index] for index in range(len(queries))]

    @guard_device_calls()
    @torch.no_grad()
    def predict(self, features: Features, settings: Settings) -> ModelOutput:
        """Apply the settings. This runs neither the encoder nor a gradient computation."""
        return self.model.predict(features, settings)

    def predict_probabilities(
        self, queries: Sequence[AspectQuery], grid: Sequence[Settings]
    ) -> Tensor:
        """Return [settings, query, label]. Features are computed once for the whole grid."""
        result = torch.empty(len(grid), len(queries), len(self.spec.labels))
        for batch in self.compute_features(queries):
            logits = [self.predict(batch.features, settings).logits for settings in grid]
            with guard_device_calls():
                result[:, batch.indices] = torch.stack(logits).softmax(-1).cpu()
        return result

    @torch.no_grad()
    def _encode_passages(self, passages: Iterable[Passage]) -> None:
        def encode_batch(batch: list[Passage]) -> dict[Passage, PassageEncoding]:
            return dict(zip(batch, self.model.encode_passages(batch), strict=True))

        missing = [passage for passage in dict.fromkeys(passages) if passage not in self._encodings]
        batches = batch_by_length(missing, lambda p: len(p.input_ids), self.max_batch_tokens)
        for encodings in _run_with_oom_retry(batches, encode_batch):
            self._encodings.update(encodings)

    def _get_extraction_probabilities(self, passage: Passage) -> Tensor:
        probabilities = self._encodings[passage].extraction_probabilities
        assert probabilities is not None
        return probabilities

    def _get_category_probabilities(self, passage: Passage) -> dict[str, float]:
        probabilities = self._get_extraction_probabilities(passage).double().round(decimals=7)
        return dict(zip(self.spec.categories, probabilities.tolist(), strict=True))

    def _decode_categories(self, tokenized_document: TokenizedDocument) -> list[Aspect]:
        windows = [
            self._get_category_probabilities(passage) for passage in tokenized_document.passages
        ]
        best = {name: max(window[name] for window in windows) for name in self.spec.categories}
        ranked = sorted(best, key=best.__getitem__, reverse=True)
        return [name for name in ranked if best[name] >= CATEGORY_THRESHOLD]

    def _decode_terms(
        self, tokenized_document: TokenizedDocument, include_implicit: bool
    ) -> list[Aspect]:
        segments = []
        for window, passage in zip(
            tokenized_document.windows, tokenized_document.passages, strict=True
        ):
            first, stop = (word - passage.offset for word in window.target_range)
            segments.append(self._get_extraction_probabilities(passage)[first:stop])
        if not segments:
            return []
        probabilities = torch.cat(segments)
        return [
            *aspect_extraction.decode_aspects(
                tokenized_document.document, probabilities, include_implicit
            )
        ]


def _run_with_oom_retry(batches: Iterable[list[T]], run: Callable[[list[T]], R]) -> Iterator[R]:
    """Yield `run` of each batch. A batch that exceeds the GPU's memory is run in halves."""
    for batch in batches:
        try:
            yield guard_device_calls()(run)(batch)
            continue
        except AllocationError:  # its traceback holds the tensors, so retry after the block
            if len(batch) == 1:
                raise
        middle = len(batch) // 2
        yield from _run_with_oom_retry((batch[:middle], batch[middle:]), run)
