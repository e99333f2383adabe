"""The predictions that an analysis stores."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from dman.schemas.examples import Aspect, Span
from dman.schemas.model_spec import WHOLE_TEXT
from dman.schemas.provenance import Provenance
from dman.serialization import StoredAs


@dataclass(frozen=True, slots=True)
class PredictionRecord:
    """The prediction for one (row, aspect) pair, with its top words instead of all word scores.

    Attributes:
        row: Row number in the input file, starting at 1.
        status: "ok", or the reason that the pair was not scored.
        text: The input text.
        aspect: The aspect term or category name. None for a whole-text model.
        start: Character offset of the term.
        end: Its exclusive end offset.
        label: The gold label. None if the row has none that applies to this aspect.
        opinions: Character offsets of the annotated opinion words.
        prediction: The predicted label, or None if the pair was not scored.
        probabilities: In the order of `Provenance.labels`.
        top_words: (start, end, score) of the main method's top words, by descending score.
        opinion_phrase: The top word, prefixed with "not" if negated, or the implicit aspect.
        top_word_distance: Distance in words from the aspect to the top word.
        word_count: Number of words in `text`.
        cues: Which of "negation", "contrast" and "conditional" the aspect's sentence contains.
        columns: The row's other columns.
        discussed: Probability that the text is about the category.
        in_training_set: Whether the model was fine-tuned on `text`.
        implicit: Whether the aspect is an opinion expression whose target is not named.
        status_code: "ok", or the code of the error. None if it was saved without a code.
        label_error_code: Why `label` is None, as a key of `REASON_DESCRIPTIONS`. None if there is
            a label, if the pair was not scored, or if it was saved without the code.
    """

    row: int
    status: str
    text: str
    aspect: str | None = None
    start: int | None = None
    end: int | None = None
    label: str | None = None
    opinions: tuple[Span, ...] = ()
    prediction: str | None = None
    probabilities: tuple[float, ...] = ()
    top_words: Annotated[tuple[tuple[int, int, float], ...], StoredAs("evidence")] = ()
    opinion_phrase: Annotated[str, StoredAs("phrase")] = ""
    top_word_distance: Annotated[int, StoredAs("distance")] = 0
    word_count: Annotated[int, StoredAs("length")] = 0
    cues: tuple[str, ...] = ()
    columns: dict[str, Any] = field(default_factory=dict)
    discussed: float | None = None
    in_training_set: Annotated[bool, StoredAs("seen")] = False
    implicit: bool = False
    status_code: str | None = None
    label_error_code: str | None = None

    @property
    def aspect_key(self) -> Aspect | None:
        """The aspect's key for `Analyzer.explain`, or None if not scored."""
        if not self.prediction:
            return None
        return (self.aspect or WHOLE_TEXT) if self.start is None else (self.start, self.end or 0)

    @property
    def top_word(self) -> str:
        """The top word in lowercase, or "" if there is none."""
        return self.text[slice(*self.top_words[0][:2])].lower() if self.top_words else ""


@dataclass(frozen=True)
class ComparisonPredictions:
    """A second model's predictions, one for each scored entry of an analysis.

    Attributes:
        provenance: The second model.
        predictions: Its predicted labels, with None where it could not score the entry.
        in_training_set: Whether it was fine-tuned on each entry's text.
    """

    provenance: Provenance
    predictions: tuple[str | None, ...]
    in_training_set: Annotated[tuple[bool, ...], StoredAs("seen")]
