"""The spaCy entry point. spaCy imports it for every pipeline, so it does not import `dman`."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc


@Language.factory(
    "dman",
    default_config={
        "model": "dman",
        "device": None,
        "kind": None,
        "label_names": None,
        "spans_key": "aspects",
    },
    assigns=["doc.spans"],
)
def create_component(
    nlp: Language,
    name: str,
    model: str,
    device: str | None,
    kind: str | None,
    label_names: list[str] | dict[str, str] | None,
    spans_key: str,
) -> Callable[[Doc], Doc]:
    """Create the component.

    Args:
        nlp: The pipeline, whose annotations the component does not need.
        name: The component's name in `nlp`.
        model: As in `Analyzer.load`.
        device: As in `Analyzer.load`.
        kind: As in `Analyzer.load`.
        label_names: As in `Analyzer.load`.
        spans_key: The key in `doc.spans` to write.
    """
    from dman.api import Analyzer
    from dman.spacy_component import AspectSentimentComponent

    analyzer = Analyzer.load(model, device, kind=kind, label_names=label_names)  # type: ignore[arg-type]
    return AspectSentimentComponent(analyzer, spans_key)
