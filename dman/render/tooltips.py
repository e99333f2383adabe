"""The field's terms as HTML, each with a short definition in a tooltip."""

from markupsafe import Markup

from dman.render.style import METHOD_DESCRIPTIONS, get_display_name

DEFINITIONS = {
    "Dependency graph": "The parser's grammatical links. The model passes information along them.",
    "Attention shuffle": (
        "The attention weights are moved to random words. If the prediction survives, they do "
        "not explain it."
    ),
    "Attention vs. attribution": (
        "Attention is where the model looks. Attribution is how much each word contributes to its "
        "prediction."
    ),
    "Faithfulness": "Whether the prediction depends on the words that a method highlights.",
    "Counterfactuals": "Small changes to the text, and their effect on the prediction.",
    "Sensitivity": "How much the prediction changes when one setting varies.",
    "Comprehensiveness": "The drop in probability with the top words masked. Higher is better.",
    "Sufficiency": "The drop in probability with only the top words left. Lower is better.",
    "AOPC comprehensiveness": (
        "The mean drop with the top 10%, 20%, … of the words masked. Higher is better."
    ),
    "AOPC sufficiency": (
        "The mean drop with only the top 10%, 20%, … of the words left. Lower is better."
    ),
    "LOO correlation": "Rank correlation with the effect of masking each word alone.",
    "Convergence error": "How far IG's scores are from summing to the change in probability.",
    "Spearman": "Rank correlation: +1 for the same order of words, and 0 for unrelated orders.",
    "Error analysis": "Finding the kinds of example that the model gets wrong.",
    "Findings": "The predicted labels, counted for each aspect.",
    "Compare models": "A second model scores the same examples.",
    "Fine-tune": "Continue training a copy of the model on your labels.",
    "Metrics": "Scores of the predictions against the labels, in percent with 95% intervals.",
    "Accuracy": "The proportion of predictions that equal the label.",
    "Macro-F1": "The mean of the labels' F1 scores, so a rare label counts as much as any other.",
    "Precision": "Of the predictions of this label, the proportion that are correct.",
    "Recall": "Of the examples with this label, the proportion that are predicted correctly.",
    "F1": "The harmonic mean of precision and recall.",
    "Support": "The number of labelled examples that a metric is computed on.",
    "ECE": "Expected calibration error: the mean gap between confidence and accuracy. 0 is best.",
    "Confusion matrix": "Counts by label (rows) and prediction (columns). The diagonal is correct.",
    "Slice": "The examples that share a property, such as a negation or a column value.",
    "Complement accuracy": "The accuracy on all examples outside the slice.",
    "Top word": "The word with the highest score in a prediction's explanation.",
    "Margin over random": "Comprehensiveness minus that of as many random words.",
    "Hit@1": "How often the top word is an annotated opinion word.",
    "p-value": "The probability of a difference this large if the models are equally accurate.",
}


def render_term(term: str) -> Markup:
    """Render a key of `DEFINITIONS` with its tooltip."""
    return render_tooltip(term, DEFINITIONS[term])


def render_method_name(method: str) -> Markup:
    """Render a method's display name, with its description as the tooltip."""
    description = METHOD_DESCRIPTIONS.get(method.rstrip("0123456789"), "")
    return render_tooltip(get_display_name(method), description)


def render_tooltip(text: str, tooltip: str) -> Markup:
    """Render `text` with a tooltip that opens on hover and on focus, unless that is empty."""
    template = '<abbr tabindex="0" title="{1}">{0}</abbr>' if tooltip else "{0}"
    return Markup(template).format(text, tooltip)
