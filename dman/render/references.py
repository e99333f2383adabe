"""The papers, datasets and terms that the Benchmarks and How it works pages cite."""

import re
from typing import NamedTuple
from urllib.parse import urlencode

from dman.render.analysis_tables import DROP_DEFINITION


class Reference(NamedTuple):
    """A paper or a dataset.

    Attributes:
        names: The models or datasets that it introduces, as the tables spell them.
        citation: Its authors, venue and year.
        title: The paper's title, or a description of the dataset if `url` is its repository.
        url: The target of the title's link. If empty, the link is a search for the title.
        code_url: The authors' implementation.
    """

    names: tuple[str, ...]
    citation: str
    title: str
    url: str = ""
    code_url: str = ""

    @property
    def link(self) -> str:
        """`url`, or a Google Scholar search for the exact title."""
        query = urlencode({"q": f'"{self.title}"'})
        return self.url or f"https://scholar.google.com/scholar?{query}"


DMAN_PAPER = Reference(
    ("DMAN",),
    "Chen et al., EMNLP 2024",
    "Dynamic Multi-granularity Attribution Network for Aspect-based Sentiment Analysis",
    code_url="https://github.com/yjchen218/DMAN",
)
GCN_PAPER = Reference(
    ("TBGCN", "ACMAGCNN"),
    "Di, Zhang and Li",
    "Graph Convolutional Networks for Aspect-Based Sentiment Analysis",
)
_REFERENCES = (
    DMAN_PAPER,
    GCN_PAPER,
    Reference(
        ("BERT-SPC",),
        "Song et al., 2019",
        "Attentional Encoder Network for Targeted Sentiment Classification",
        "https://arxiv.org/abs/1902.09314",
    ),
    Reference(("IG",), "Sundararajan et al., ICML 2017", "Axiomatic Attribution for Deep Networks"),
    Reference(
        ("Lap14", "Rest14"),
        "Pontiki et al., 2014",
        "SemEval-2014 Task 4: Aspect Based Sentiment Analysis",
    ),
    Reference(
        ("Rest15", "Lap15", "Res15"),
        "Pontiki et al., 2015",
        "SemEval-2015 Task 12: Aspect Based Sentiment Analysis",
    ),
    Reference(
        ("Rest16", "Lap16", "Res16"),
        "Pontiki et al., 2016",
        "SemEval-2016 Task 5: Aspect Based Sentiment Analysis",
    ),
    Reference(
        ("MAMS",),
        "Jiang et al., EMNLP 2019",
        "Sentences with two or more aspects of different polarity",
        "https://github.com/siat-nlp/MAMS-for-ABSA",
    ),
    Reference(
        ("Twitter",),
        "Dong et al., ACL 2014",
        "Tweets, as distributed with ASGCN",
        "https://github.com/GeneZC/ASGCN",
    ),
    Reference(
        ("MEMD",),
        "Cai et al., 2023",
        "Reviews of books, clothing and hotels; and of laptops and restaurants",
        "https://github.com/NUSTM/MEMD-ABSA",
    ),
    Reference(
        ("DMASTE",),
        "Xu et al., 2023",
        "Reviews of beauty, electronics, fashion and home products",
        "https://github.com/NJUNLP/DMASTE",
    ),
    Reference(
        ("OATS",),
        "Chebolu et al., 2024",
        "Reviews of food, courses and hotels",
        "https://github.com/RiTUAL-UH/OATS-ABSA",
    ),
    Reference(
        ("ARTS",),
        "Xing et al., EMNLP 2020",
        "Adversarial variants of the SemEval-2014 test sets",
        "https://github.com/zhijing-jin/ARTS_TestSet",
    ),
    Reference(
        ("Hit@1",),
        "Fan et al., NAACL 2019",
        "TOWE, the opinion words of the SemEval sentences",
        "https://github.com/NJUNLP/TOWE",
    ),
)
DEFINITIONS = {
    "Aspect": "The target of an opinion, such as “battery”. Each test example is one aspect.",
    "Implicit aspect": "An opinion whose target is not named, such as “too expensive”.",
    "Categories": "Aspects from a fixed list, such as “food quality”, which a text need not name.",
    "Support": "The number of test examples.",
    "Accuracy": "The percentage of aspects whose predicted label is correct.",
    "Macro-F1": "The mean of the labels' F1 scores, so a rare label counts like a common one.",
    "Precision": "The percentage of extracted aspects that overlap an annotated one.",
    "Recall": "The percentage of annotated aspects that overlap an extracted one.",
    "ECE": "Expected calibration error: the mean gap between confidence and accuracy, in points. "
    "Lower is better.",
    "Extraction F1": "The F1 score of finding the aspects in a text, with exact boundaries.",
    "ARTS": "A robustness test. An example counts only if it stays correct when its sentiment or "
    "the other aspects' is reversed, and when more aspects are appended.",
    "95% interval": "The range in parentheses: the uncertainty from the test set's size. It "
    "excludes the variation between training runs.",
    "p-value": "The probability of a difference this large between two equally accurate models "
    "(McNemar's exact test). Below 0.05 is significant.",
    "Comprehensiveness": f"A measure of faithfulness: {DROP_DEFINITION}. Higher is better.",
    "Hit@1": "A measure of plausibility: how often the top word is an annotated opinion word.",
    "IG": "Integrated Gradients, which attributes a prediction to the inputs. 1-step and 2-step "
    "IG are taken at DMAN's first and second attention block.",
    "Occlusion": "Scores a word by the change in the prediction when that word alone is masked.",
    "Attribution supervision": "A training loss that moves the attributions toward target words.",
    "Ablation": "A model that is trained with one component removed or changed.",
    "GCN": "Graph convolutional network: it passes the words' vectors along the dependency tree.",
    "LoRA": "Low-rank adaptation: trains small updates to a frozen pretrained encoder.",
    "K": "The number of attribution dimensions that are kept for each word.",
    "α": "The weight of a word's own score against the mean of its span.",
    "τ": "The temperature of the edges: it divides the graph's edge weights.",
}


def find_definitions(text: str) -> dict[str, str]:
    """Return the definition of each term that `text` uses."""
    return {term: meaning for term, meaning in DEFINITIONS.items() if _has_term(text, term)}


def find_references(text: str) -> list[Reference]:
    """Return the references of the models and datasets that `text` names."""
    return [
        reference._replace(names=names)
        for reference in _REFERENCES
        if (names := tuple(name for name in reference.names if _has_term(text, name)))
    ]


def _has_term(text: str, term: str) -> bool:
    """Match whole words and plurals. The case of the first letter is ignored in a longer term."""
    initial = term[0] if len(term) == 1 else f"(?i:{term[0]})"
    return bool(re.search(rf"(?<![\w-]){initial}{re.escape(term[1:])}s?\b", text))
