"""The concept lexicons that weight ACMAGCNN's graphs."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log
from pathlib import Path

from dman.datasets.splits import require_file
from dman.schemas.examples import Example
from dman.text.categories import Lexicon, get_concepts

HOP_RANK_LIMITS = (10, 40)  # how many of a concept's top words are within one hop, and two
MIN_LIFT = 2  # a word's frequency where its concept is discussed, over its overall frequency
MIN_SENTENCE_COUNT = 3


def build_lexicon(train: Sequence[Example]) -> Lexicon:
    """Give each concept the words of its name, then the training words most associated with it.

    It counts where categories are discussed, and ignores their sentiment.
    """
    word_counts: Counter[str] = Counter()
    concept_counts: Counter[str] = Counter()
    cooccurrences: dict[str, Counter[str]] = defaultdict(Counter)
    for example in train:
        words = sorted({*re.findall(r"[a-z]+|\$", example.text.lower())})
        word_counts.update(words)
        for concept in sorted({c for m in example.mentions for c in get_concepts(m.category)}):
            concept_counts[concept] += 1
            cooccurrences[concept].update(words)
    lexicon = {}
    for concept, counts in cooccurrences.items():
        expected = concept_counts[concept] / len(train)
        lifts = {
            w: n / word_counts[w] / expected for w, n in counts.items() if n >= MIN_SENTENCE_COUNT
        }
        associated = [word for word, lift in lifts.items() if lift >= MIN_LIFT]
        associated.sort(key=lambda word: -counts[word] * log(lifts[word]))
        hops = {
            word: 1 + (rank >= HOP_RANK_LIMITS[0])
            for rank, word in enumerate(associated[: HOP_RANK_LIMITS[1]])
        }
        lexicon[concept] = hops | _get_name_words(concept)
    return lexicon


def load_senticnet_lexicon(data_directory: Path, domain: str) -> Lexicon:
    """Read Liang et al.'s (2021) hop lists from SenticNet, which may not be redistributed."""
    csv.field_size_limit(2**30)
    lexicon = {}
    for kind in ("entity", "attribute"):
        path = require_file(data_directory / "senticnet" / f"seed_words_list_{kind}_{domain}.csv")
        for name, *lists in [*csv.reader(path.read_text(encoding="utf-8").splitlines())][1:]:
            by_hop = reversed([*enumerate(lists, start=1)])
            hops = {word: hop for hop, words in by_hop for word in re.findall(r"'(\w+)'", words)}
            lexicon[f"{kind} {name}"] = hops | _get_name_words(f"{kind} {name}")
    return lexicon


def _get_name_words(concept: str) -> dict[str, int]:
    return dict.fromkeys(concept.partition(" ")[2].split("_"), 0)
