"""Counterfactual edits of a text: distractor clauses and minimal word deletions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

from dman.explain.inspection import Inspection
from dman.inference.postprocessing import AspectInput
from dman.schemas.examples import Aspect, Span
from dman.schemas.explanations import Explanation
from dman.schemas.settings import Settings
from dman.text.aspect_matching import find_occurrences
from dman.text.word_edits import fit_replacement

DISTRACTOR_TERMS = ("parking", "packaging", "website", "signage", "paperwork")
MAX_DELETED_WORDS = 6  # words
MAX_EXHAUSTIVE_SETS = 130  # with more word sets of one size, beam search replaces enumeration
MAX_CANDIDATE_WORDS = 12  # words with which beam search extends a set
BEAM_WIDTH = 4


@dataclass(frozen=True)
class Counterfactual:
    """A deletion that changes the prediction.

    Attributes:
        word_indices: Indices of the deleted words, relative to the explanation's window.
        after: The inspection of the text without them.
        is_minimal: Whether every smaller set of words was tested.
    """

    word_indices: tuple[int, ...]
    after: Inspection
    is_minimal: bool


def append_distractor(inspection: Inspection, settings: Settings) -> Inspection:
    """Append to the aspect's sentence a clause with the opposite sentiment about another term.

    Args:
        inspection: The text and the aspect. For a category, the last sentence is extended.
        settings: K, α and τ.

    Returns:
        The inspection of the edited text.
    """
    explanation, words = (
        inspection.explain(settings),
        inspection.aspect_input.tokenized_document.document.words,
    )
    aspect_end = explanation.aspect_words[1] or len(explanation.span_ids)
    sentence_index = words[explanation.window_range[0] + aspect_end - 1].sentence
    word_ends = (
        word.end
        for word in words[slice(*explanation.window_range)]
        if word.sentence == sentence_index and word.pos != "PUNCT"
    )
    offset = max([explanation.end or 0, *word_ends])
    term = min(DISTRACTOR_TERMS, key=lambda term: len(find_occurrences(explanation.text, term)))
    labels = inspection.engine.spec.labels
    polarity = (
        labels.polarities[labels.get_index(explanation.prediction)] if labels.polarities else 0
    )
    opinion = "wonderful" if polarity < 0 else "terrible"
    return inspection.splice(offset, offset, f", but the {term} is {opinion}")


def fewest_to_flip(inspection: Inspection, settings: Settings) -> Counterfactual | None:
    """Search for the smallest set of non-aspect words whose deletion changes the prediction.

    Args:
        inspection: The text and the aspect.
        settings: K, α and τ.

    Returns:
        The smallest set that the search finds, or None if it finds none of up to 6 words.
    """
    engine, explanation = inspection.engine, inspection.explain(settings)
    label_index = engine.spec.labels.get_index(explanation.prediction)
    deletable = explanation.non_aspect_words
    window = explanation.window_offsets[0][0], explanation.window_offsets[-1][1]
    scores = explanation.window_scores[explanation.main_method]
    top_words = explanation.select_top_words(scores, MAX_CANDIDATE_WORDS // 3)
    candidates = [word for word in top_words if word in deletable]
    ranked_sets: list[tuple[int, ...]] = []
    is_minimal = True
    for size in range(1, min(MAX_DELETED_WORDS, len(deletable), len(explanation.span_ids) - 1) + 1):
        is_exhaustive = size == 1 or comb(len(deletable), size) <= MAX_EXHAUSTIVE_SETS
        if is_exhaustive:
            word_sets = [*combinations(deletable, size)]
        else:
            beam = ranked_sets[:BEAM_WIDTH]
            extended = {tuple(sorted({*words, word})) for words in beam for word in candidates}
            word_sets = sorted(extended - {*ranked_sets})
        variants = [_delete_words(explanation, words, window) for words in word_sets]
        tokenized_documents = engine.parse_texts([text for text, _ in variants])
        queries = [
            inspection.transfer_graph_edits(
                AspectInput.from_aspect(engine, tokenized_document, aspect)
            )
            for tokenized_document, (_, aspect) in zip(tokenized_documents, variants, strict=True)
        ]
        probabilities = engine.predict_probabilities(queries, [settings])[0]
        order = probabilities[:, label_index].argsort(stable=True).tolist()
        for index in order:
            if probabilities[index].argmax() == label_index:
                continue
            # The search scores only the window, so verify the result on the full text.
            full_variant = _delete_words(explanation, word_sets[index], (0, len(explanation.text)))
            edited = inspection.replace_text(*full_variant, check_language=False)
            if edited.explain(settings).prediction != explanation.prediction:
                return Counterfactual(word_sets[index], edited, is_minimal)
        ranked_sets = [word_sets[index] for index in order]
        is_minimal = is_minimal and is_exhaustive
        if size == 1:
            candidates += [word for (word,) in ranked_sets if word not in candidates]
            candidates = candidates[:MAX_CANDIDATE_WORDS]
    return None


def _delete_words(
    explanation: Explanation, word_indices: Sequence[int], text_span: Span
) -> tuple[str, Aspect]:
    """Return `text_span` of the text without the words, and the aspect's offsets in the result."""
    text_start, text_end = text_span
    text, original_start = explanation.text[:text_end], explanation.start or 0
    aspect_start = original_start - text_start
    for start, end in reversed(_merge_adjacent(explanation.window_offsets, word_indices)):
        start, end, replacement = fit_replacement(text, start, end, "")
        if not replacement:
            follows_whitespace = start <= text_start or text[start - 1].isspace()
            precedes_word = text[end : end + 1].isalnum()
            if follows_whitespace and text[end : end + 1] == " ":
                end += 1
            elif start > text_start and text[start - 1] == " " and not precedes_word:
                start -= 1
            elif precedes_word and text[start - 1 : start].isalnum():
                replacement = " "
        text = text[:start] + replacement + text[end:]
        if start < original_start:
            aspect_start -= end - start - len(replacement)
    aspect_span = aspect_start, aspect_start + len(explanation.aspect)
    return text[text_start:], explanation.aspect if explanation.start is None else aspect_span


def _merge_adjacent(offsets: Sequence[Span], word_indices: Sequence[int]) -> list[Span]:
    """Return the words' offsets, with words that touch, such as "were" and "n't", as one range."""
    ranges: list[Span] = []
    for start, end in (offsets[index] for index in word_indices):
        ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] >= start else start, end))
    return ranges
