"""Error patterns in `Analysis.labeled_predictions`, based on each prediction's top word."""

import pandas as pd

HIGH_CONFIDENCE_THRESHOLD = 0.9


def count_error_top_words(labeled: pd.DataFrame, limit: int = 15) -> pd.DataFrame:
    """Count how often each word is the top word of an error.

    Args:
        labeled: The labeled predictions.
        limit: Maximum number of words.

    Returns:
        A row for each word, by descending error count. `mistakes` is the number of errors, and
        `count` the number of all predictions, with that top word.
    """
    counts = (~labeled["is_correct"]).groupby(labeled["word"]).agg(mistakes="sum", count="size")
    counts = counts[(counts["mistakes"] > 0) & (counts.index != "")]
    return counts.sort_values(["mistakes", "count"], ascending=[False, True]).head(limit)


def find_cross_aspect_errors(labeled: pd.DataFrame) -> pd.Index:
    """Find errors that have the top word and the label of another, correctly predicted aspect."""
    keys = ["text_id", "word_start"]
    correct = labeled.loc[
        labeled["is_correct"], [*keys, "label", "term", "start"]
    ].drop_duplicates()
    errors = labeled.loc[
        ~labeled["is_correct"], [*keys, "prediction", "term", "start"]
    ].reset_index()
    pairs = errors.merge(correct, left_on=[*keys, "prediction"], right_on=[*keys, "label"])
    has_other_offset = (pairs["start_x"] - pairs["start_y"]).abs().gt(0)
    is_other_aspect = has_other_offset | (pairs["term_x"] != pairs["term_y"])
    return pd.Index(pairs.loc[is_other_aspect, "index"].unique())


def find_confident_errors(labeled: pd.DataFrame) -> pd.Index:
    """Find errors at or above `HIGH_CONFIDENCE_THRESHOLD`, by descending confidence."""
    errors = labeled[~labeled["is_correct"] & (labeled["confidence"] >= HIGH_CONFIDENCE_THRESHOLD)]
    return errors.sort_values("confidence", ascending=False).index
