"""The public datasets, by name. Paths are relative to the directory that `dman data` fills."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dman.datasets import readers


@dataclass(frozen=True)
class Dataset:
    """One benchmark's files and annotation conventions."""

    title: str
    reader: readers.Reader
    train: tuple[str, ...]
    test: tuple[str, ...]
    validation: tuple[str, ...] = ()  # if empty, it is sampled from `train`
    towe: str | None = None  # the directory of its opinion words
    arts: str | None = None  # the test set with its sentiments reversed and distractors added
    exhaustive: bool = False  # it trains and evaluates extraction of explicit aspects
    implicit_exhaustive: bool = False  # it trains and evaluates extraction of implicit aspects
    retweets: bool = False  # one text may quote the whole of another
    categories: str | None = None  # its aspects are categories, of this SenticNet domain


def _define_three_line(title: str) -> Dataset:
    stem = f"term-3line/{title.lower()}"
    return Dataset(title, readers.read_three_line, (f"{stem}_train.raw",), (f"{stem}_test.raw",))


def _define_categories(title: str, domain: str, train: str, test: str) -> Dataset:
    return Dataset(
        f"{title} categories",
        readers.read_semeval_categories,
        (train,),
        (test,),
        exhaustive=True,
        categories=domain,
    )


def _define_multi_domain(
    title: str, reader: readers.Reader, path_template: str, domains: Sequence[str]
) -> Dataset:
    train, test, validation = (
        tuple(path_template.format(domain, split) for domain in domains)
        for split in ("train", "test", "dev")
    )
    return Dataset(title, reader, train, test, validation)


DATASETS = {
    "lap14": Dataset(
        "Lap14",
        readers.read_semeval_terms,
        ("semeval14/Laptop_Train_v2.xml",),
        ("semeval14/Laptops_Test_Gold.xml",),
        towe="towe/14lap",
        arts="arts/laptop_test_enriched.json",
        exhaustive=True,
    ),
    "rest14": Dataset(
        "Rest14",
        readers.read_semeval_terms,
        ("semeval14/Restaurants_Train_v2.xml",),
        ("semeval14/Restaurants_Test_Gold.xml",),
        towe="towe/14res",
        arts="arts/rest_test_enriched.json",
        exhaustive=True,
    ),
    "rest15": _define_three_line("Rest15"),
    "rest16": _define_three_line("Rest16"),
    "mams": Dataset(
        "MAMS",
        readers.read_semeval_terms,
        ("mams-atsa/train.xml",),
        ("mams-atsa/test.xml",),
        ("mams-atsa/val.xml",),
    ),
    "twitter": replace(_define_three_line("Twitter"), retweets=True),
    "memd": replace(
        _define_multi_domain(
            "MEMD", readers.read_memd, "memd/{}/{}.json", ("books", "clothing", "hotel")
        ),
        exhaustive=True,
        implicit_exhaustive=True,
    ),
    # SemEval annotates every term of these two domains but not the product, and MEMD only opinion
    # targets, including the product. One tagger cannot learn both conventions.
    "memd-lap-rest": replace(
        _define_multi_domain(
            "MEMD laptops and restaurants",
            readers.read_memd,
            "memd/{}/{}.json",
            ("laptop", "restaurant"),
        ),
        implicit_exhaustive=True,
    ),
    "dmaste": replace(
        _define_multi_domain(
            "DMASTE",
            readers.read_dmaste,
            "dmaste/{}/{}.txt",
            ("beauty", "electronics", "fashion", "home"),
        ),
        exhaustive=True,
        implicit_exhaustive=True,
    ),
    "oats": _define_multi_domain(
        "OATS", readers.read_oats, "oats/{}/{}.txt", ("amazon_ff", "coursera", "hotels")
    ),
    # Its authors consider it too noisy for evaluation, so it has no test set.
    "tsa-md": Dataset(
        "TSA-MD", readers.read_tsa_md, ("tsa-md/train.json",), (), ("tsa-md/dev.json",)
    ),
    "lap15-categories": _define_categories(
        "Lap15",
        "lap",
        "semeval15/ABSA-15_Laptops_Train_Data.xml",
        "semeval15/ABSA15_Laptops_Test.xml",
    ),
    "lap16-categories": _define_categories(
        "Lap16",
        "lap",
        "semeval16/ABSA16_Laptops_Train_SB1_v2.xml",
        "semeval16/EN_LAPT_SB1_TEST_.xml.gold",
    ),
    "res15-categories": _define_categories(
        "Res15",
        "rest",
        "semeval15/ABSA-15_Restaurants_Train_Final.xml",
        "semeval15/ABSA15_Restaurants_Test.xml",
    ),
    "res16-categories": _define_categories(
        "Res16",
        "rest",
        "semeval16/ABSA16_Restaurants_Train_SB1_v2.xml",
        "semeval16/EN_REST_SB1_TEST.xml.gold",
    ),
}
