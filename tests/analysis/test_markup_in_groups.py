"""Aspects are quoted as typed, but their groups are named without markup."""

import pandas as pd

from dman.analysis.prediction_frame import assign_groups


def test_assign_groups_decodes_entities_and_tags():
    terms = ["fish &amp; chips", "fish & chips", "hot <b>tub</b>", "won&#39;t load"]
    frame = pd.DataFrame({"term": terms, "implicit": [False, False, False, True]})
    assert assign_groups(frame, "term", {}) == ["fish chip", "fish chip", "hot tub", "won't load"]
