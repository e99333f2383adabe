"""Identifies copies of a text, however each was tokenized. Checkpoints store these hashes."""

import re
import zlib


def normalize_for_deduplication(text: str) -> str:
    """Return the lower-case letters and digits of `text`, without bracket tokens."""
    return re.sub(r"-[lr]rb-|[\W_]", "", text.lower())


def hash_text(text: str) -> int:
    """Return a 32-bit hash that all copies of `text` share."""
    return zlib.crc32(normalize_for_deduplication(text).encode(errors="replace"))
