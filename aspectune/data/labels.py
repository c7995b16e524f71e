"""Label values as files spell them, brought to one spelling."""

import re
import unicodedata

from aspectune.data.origin import Origin
from aspectune.errors import brief

_POLARITIES = {name: name for name in ("positive", "negative", "neutral", "conflict")}
_POLARITIES["positve"] = "positive"  # in GermEval's train split
_POLARITY_WORDS = {  # which tell a polarity from a category; they keep their own spelling
    *_POLARITIES,
    *("pos", "neg", "neu", "mixed", "positiv", "negativ", "positif", "negatif", "négatif", "neutre", "netral"),
    *("positivo", "negativo", "neutro"),
}
_MORE_POLARITY_WORDS = {  # which tell what a whole column holds
    *("neut", "negatve", "conflicting", "positiva", "negativa", "neutra", "neutrale", "neutrală", "neutru", "pozitiv"),
    *("positief", "negatief", "neutraal", "nøytral", "positiivinen", "negatiivinen", "neutraali"),
    *("pozitif", "nötr", "notr", "olumlu", "olumsuz", "tarafsız", "pozitív", "negatív", "semleges"),
    *("pozytywny", "negatywny", "neutralny", "pozitivní", "negativní", "neutrální"),
    *("позитивный", "негативный", "нейтральный", "положительный", "отрицательный", "позитив", "негатив"),
    *("θετικό", "αρνητικό", "ουδέτερο", "חיובי", "שלילי", "ניטרלי", "إيجابي", "ايجابي", "سلبي", "محايد"),
    *("مثبت", "منفی", "خنثی", "सकारात्मक", "नकारात्मक", "तटस्थ", "ইতিবাচক", "নেতিবাচক", "নিরপেক্ষ"),
    *("tích cực", "tiêu cực", "trung tính", "trung lập", "บวก", "ลบ", "กลาง", "긍정", "부정", "중립"),
    *("正面", "负面", "負面", "中性", "中立", "积极", "消极", "正向", "负向", "負向", "好评", "差评", "中评"),
    *("ポジティブ", "ネガティブ", "ニュートラル", "肯定", "否定"),
}
_DEGREE = re.compile(r"^(?:very|somewhat|slightly|strongly|weakly|mostly|extremely|sehr)[ _-]")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non"), False),
}
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def whole_characters(text: str) -> str:
    """The text with each half of a cut emoji, which no tokeniser accepts, replaced in place."""
    return _HALF_CHARACTER.sub("\ufffd", text)


def read_category(origin: Origin, line: int, value: str | None) -> str:
    """A category in its one spelling. A blank one is an error."""
    category = unicodedata.normalize("NFC", whole_characters(value or "").strip())
    if not category:
        raise origin.error(line, "an opinion has no category. Give it one, or remove the opinion.")
    if category != value:
        origin.repairs.add(line, "category with stray spaces or decomposed accents, tidied")
    return category


def read_polarity(origin: Origin, line: int, value: str | None) -> str | None:
    """The polarity, or None where it is blank. Names other than the usual four are the user's own."""
    if value is None or not value.strip():
        return None
    polarity = unicodedata.normalize("NFC", value.strip())
    if origin.narrows_letters and is_polarity(narrow := unicodedata.normalize("NFKC", polarity)):
        polarity = narrow
    if is_polarity(polarity):
        polarity = _POLARITIES.get(polarity.lower(), polarity.lower())
    if ":" in polarity:
        raise origin.error(line, f"the polarity {brief(value)} holds a colon. Rename it without one.")
    if polarity != value:
        origin.repairs.add(line, f"polarity {brief(value)} read as {brief(polarity)}")
    return polarity


def is_polarity(value: str) -> bool:
    return _DEGREE.sub("", value.lower()) in _POLARITY_WORDS


def is_polarity_in_any_language(value: str) -> bool:
    plain = unicodedata.normalize("NFKC", value).lower()
    return is_polarity(plain) or plain in _MORE_POLARITY_WORDS


def is_truth(value: str) -> bool:
    return value.strip().lower() in _TRUTH


def read_truth(origin: Origin, line: int, name: str, value: object) -> bool | None:
    text = "" if value is None else str(value).strip().lower()
    if text and text not in _TRUTH:
        raise origin.error(line, f"{name} is {brief(value)}. Write true or false.")
    return _TRUTH.get(text)
