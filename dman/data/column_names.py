"""The column names that denote each role."""

import re
from collections.abc import Iterable, Sequence

# Normalized column names of each role. A name in an earlier string has higher priority.
_NAMES_BY_ROLE = {
    "text": (
        "text",
        "reviewtext reviewbody reviewcontent sentence commenttext feedbacktext fulltext tweettext",
        "review reviews comment comments feedback customerreview customerfeedback sentences texts",
        "body content message tweet response verbatim",
    ),
    "aspect": ("aspect", "aspectterm term span", "target aspectcategory"),
    "start": ("start", "from aspectstart startchar charstart startoffset begin"),
    "end": ("end", "to aspectend endchar charend endoffset"),
    "label": ("label", "polarity sentiment", "gold goldlabel truelabel sentimentlabel labels"),
    "title": ("reviewtitle reviewheadline reviewsummary", "title headline", "summary subject"),
}
_ROLE_AND_RANK_BY_NAME = {
    name: (role, rank)
    for role, name_groups in _NAMES_BY_ROLE.items()
    for rank, names in enumerate(name_groups)
    for name in names.split()
}
_MAX_LISTED_NAMES = 20
_MAX_NAME_LENGTH = 40

ROLES = tuple(_NAMES_BY_ROLE)


def normalize_column_name(name: str) -> str:
    """Return `name` without case, whitespace, punctuation or a duplicate suffix such as "(2)"."""
    return re.sub(r" \(\d+\)$|[\W_]", "", name.casefold())


def get_role_and_rank(name: str) -> tuple[str, int]:
    """Return the role that `name` denotes, or "", and its priority, of which 0 is the highest."""
    if match := _ROLE_AND_RANK_BY_NAME.get(normalize_column_name(name)):
        return match
    # A nested member such as "review.text" or "body.en" is a text, at a lower priority.
    path = [_ROLE_AND_RANK_BY_NAME.get(normalize_column_name(key)) for key in name.split(".")]
    is_text = [match is not None and match[0] == "text" for match in path]
    if " " not in name and any(is_text):
        return "text", len(_NAMES_BY_ROLE["text"]) + is_text.count(False)
    return "", 0


def find_named_columns(columns: Iterable[str], role: str) -> list[str]:
    """Return those of `columns` whose names have the highest priority for `role`."""
    ranks = {column: get_role_and_rank(column) for column in columns}
    best_rank = min((rank for rank in ranks.values() if rank[0] == role), default=None)
    return [column for column, rank in ranks.items() if rank == best_rank]


def is_export_header(header: Iterable[str]) -> bool:
    """Return whether `header` is that of a file of DMAN's own prediction records."""
    return {"status", "text", "prediction", "probabilities"} <= set(header)


def match_name(requested: str, names: Sequence[str]) -> str | None:
    """Return the closest of `names` that differs from `requested` only in case or punctuation."""
    for normalize in (str, lambda name: name.strip().casefold(), normalize_column_name):
        if matches := [name for name in names if normalize(name) == normalize(requested) != ""]:
            return matches[0]
    return None


def format_names(names: Sequence[str]) -> str:
    """Format `names` for a message: quoted, and truncated in number and in length."""
    formatted = ", ".join(
        repr(name if len(name) <= _MAX_NAME_LENGTH else name[:_MAX_NAME_LENGTH] + "…")
        for name in names[:_MAX_LISTED_NAMES]
    )
    return formatted + (" and more" if len(names) > _MAX_LISTED_NAMES else "")
