"""Converts examples to model inputs with their training targets."""

from collections.abc import Iterator, Sequence

from dman.checkpoint.loading import ModelWithTokenizer
from dman.data.sheet import merge_labels
from dman.models.batches import batch_by_length
from dman.models.bio_tags import encode_tags
from dman.models.configs import ModelConfig
from dman.models.training_types import AspectTarget, TrainingFeature
from dman.schemas.examples import Example, Mention
from dman.schemas.labels import LabelSchema
from dman.schemas.model_spec import ModelSpec
from dman.text.categories import build_category_query
from dman.text.passage import AspectQuery, Passage
from dman.text.tokenized_document import TokenizedDocument
from dman.training.parse_cache import ParseCache

NEGATORS = {"not", "n't", "never", "no", "hardly", "barely", "cannot", "without", "nothing", "nor"}
MAX_NEGATOR_DISTANCE = 3  # words before an opinion
NEGATOR_WEIGHT = 0.7  # relative to an annotated opinion word


def build_features(
    examples: Sequence[Example], network: ModelWithTokenizer, cache: ParseCache, syntax: bool
) -> list[TrainingFeature]:
    """Return one feature for each window of each example. `syntax` runs the dependency parser."""
    config, features = network.model.config, []
    documents = cache.parse([example.text for example in examples], syntax)
    for example, document in zip(examples, documents, strict=True):
        tokenized_document = network.tokenize(document)
        if config.categories:
            features.append(_build_category_feature(example, tokenized_document, config))
        else:
            features += _build_term_features(example, tokenized_document, network.model.spec)
    return features


def batch_features(
    features: Sequence[TrainingFeature], config: ModelConfig, max_tokens: int
) -> Iterator[list[TrainingFeature]]:
    """Batch features by length. A pair input encodes its passage once for each aspect."""

    def count_rows(feature: TrainingFeature) -> int:
        return max(len(feature.aspects), 1) if config.pair_input else 1

    return batch_by_length(
        features, lambda feature: len(feature.passage.input_ids), max_tokens, count_rows
    )


def _build_term_features(
    example: Example, tokenized_document: TokenizedDocument, spec: ModelSpec
) -> list[TrainingFeature]:
    document = tokenized_document.document
    spans = {m: document.get_word_range(m.start, m.end) for m in example.mentions}
    spans = {mention: (first, stop) for mention, (first, stop) in spans.items() if first < stop}

    def build_tags(implicit: bool, annotated: bool) -> list[int]:
        selected = [span for mention, span in spans.items() if mention.implicit == implicit]
        return encode_tags(selected, len(document.words)) if annotated else []

    explicit_tags = build_tags(False, example.exhaustive)
    implicit_tags = build_tags(True, example.implicit_exhaustive and spec.extracts_implicit_aspects)
    aspects = [
        _build_aspect_target(
            mention,
            tokenized_document.build_query(mention.start, mention.end),
            tokenized_document,
            spec.labels,
        )
        for mention in spans
        if mention.label in spec.labels.names
    ]
    features = []
    for passage in dict.fromkeys(
        [*tokenized_document.passages, *(a.query.passage for a in aspects)]
    ):
        window = slice(passage.offset, passage.offset + len(passage))
        own_aspects = [aspect for aspect in aspects if aspect.query.passage is passage]
        features.append(
            TrainingFeature(
                passage, example.source, own_aspects, explicit_tags[window], implicit_tags[window]
            )
        )
    return features


def _build_category_feature(
    example: Example, tokenized_document: TokenizedDocument, config: ModelConfig
) -> TrainingFeature:
    """Represent a long text by the window that has most of its categories' words."""
    labels: dict[str, list[str | None]] = {}
    for mention in example.mentions:
        labels.setdefault(mention.category, []).append(mention.label)
    mentions = [Mention(0, 0, merge_labels(values), (), name) for name, values in labels.items()]

    def build_aspects(passage: Passage) -> list[AspectTarget]:
        return [
            _build_aspect_target(
                m,
                build_category_query(tokenized_document, passage, m.category, config.lexicon),
                tokenized_document,
                config.labels,
            )
            for m in mentions
            if m.label in config.labels.names
        ]

    passage = max(
        tokenized_document.passages,
        key=lambda passage: sum(sum(map(sum, a.query.relevance)) for a in build_aspects(passage)),
    )
    target = [int(category in labels) for category in config.categories]
    return TrainingFeature(
        passage, example.source, build_aspects(passage), target if example.exhaustive else [], []
    )


def _build_aspect_target(
    mention: Mention, query: AspectQuery, tokenized_document: TokenizedDocument, labels: LabelSchema
) -> AspectTarget:
    passage = query.passage
    if mention.implicit:
        opinion_words = list(range(*query.aspect))
    else:
        opinion_words = sorted(
            {*tokenized_document.find_word_indices(passage, mention.opinions)}
            & {*query.context_words}
        )
    words = tokenized_document.document.words[passage.offset :]
    weights = dict.fromkeys(opinion_words, 1.0)
    # TOWE and MEMD usually leave the negator out of the opinion.
    for opinion_index in opinion_words:
        for index in reversed(range(max(opinion_index - MAX_NEGATOR_DISTANCE, 0), opinion_index)):
            if index in weights or not words[index].normalized_text[-1].isalnum():
                break
            if words[index].normalized_text.lower() in NEGATORS:
                weights[index] = NEGATOR_WEIGHT
    label = labels.get_index(str(mention.label))
    return AspectTarget(query, label, mention.implicit, opinion_words, weights)
