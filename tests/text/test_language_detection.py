"""Short non-English text is rejected; unusual English is scored."""

import pytest

from dman.text.language_detection import is_non_english

NON_ENGLISH = {
    "spanish": "mala calidad",
    "portuguese-without-diacritics": "nao funciona mais",
    "french": "trop cher",
    "german": "funktioniert nicht",
    "italian": "servizio pessimo",
    "dutch": "ik had meer verwacht",
    "indonesian": "barang rusak",
    "turkish-without-diacritics": "cok kotu",
    "tagalog": "sobrang sarap",
    "romanized-hindi": "bahut accha hai",
    "hindi-with-english-nouns-and-commas": "delivery late hui, packing bhi kharab",
    "hindi-chat-spelling": "phone acha h, battery bekar h",
    "urdu-spelling": "bohat acha mobile hai, battery zabardast",
    "one-letter-word": "hotel sucio y caro",
    "borrowed-english-word": "der Service ist mies",
    "no-frequency-table": "chakula kilikuwa kitamu lakini wahudumu walichelewa",
    "english-markup": '<p title="the very good one">muy bueno</p> 👍',
    "entities": "tr&egrave;s bien",
}
ENGLISH = [
    "great shabu shabu",
    "shabu shabu",
    "lamb korma, saag paneer, naan",
    "stale pico de gallo",
    "spaghetti alla carbonara",
    "tom yum, khao soi, gai yang, som tam",
    "penne alla norma, gnocchi alla sorrentina",
    "bland gajar ka halwa",
    "i luv pollo asado",
    "tha pizza wuz bangin",
    "Keeps crashing.",
    "batery dies fst",
    "veeeeryyy baaaad sooooo slooooow",
    "#foodporn #nomnomz #bestpizza #pizzanight",
    '<span title="muy bueno pero caro">ok</span>',
    "😍😍 ℹ️",
    "★★★½",
]


@pytest.mark.parametrize("separator", [" ", " \n\xa0"])
@pytest.mark.parametrize("text", NON_ENGLISH.values(), ids=NON_ENGLISH)
def test_is_non_english_detects_short_text(text, separator):
    assert is_non_english(text.replace(" ", separator))


@pytest.mark.parametrize("text", ENGLISH)
def test_is_non_english_accepts_unusual_english(text):
    assert not is_non_english(text)
