import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st
from sample_files import as_csv

from aspectune import InputError

REVIEWS = {  # model-written
    "cp1250": "Polévka byla výborná, ale číšník nás přehlížel. Určitě přijdeme příště znovu, protože je tu útulně.",
    "cp1251": "Суп был очень вкусный, но официант нас не замечал. Мы обязательно придём сюда ещё раз.",
    "cp1252": "The crème brûlée wasn’t bad, and the café’s jalapeño soup cost only 5€ – “great”.",
    "cp1253": "Η σούπα ήταν πολύ νόστιμη, αλλά ο σερβιτόρος μας αγνοούσε. Θα έρθουμε σίγουρα ξανά.",
    "cp1254": "Çorba çok güzeldi ama garson bizimle hiç ilgilenmedi. Yemekler sıcaktı ve ucuzdu, teşekkürler.",
    "mac-roman": "Das Frühstück war köstlich, die Gäste grüßten höflich, und über das Gemüse gäbe es nichts zu klagen.",
    "cp932": "スープは美味しい。 店員の態度が悪かった。 値段は安いです。 また来たいと思います。 部屋は狭かった。",
    "gb18030": "汤非常好喝。 服务员的态度很差。 价格很便宜。 我们下次还会再来。 房间太小了。",
}


@pytest.mark.parametrize("encoding", REVIEWS)
def test_a_legacy_encoding_gives_the_right_letters(encoding):
    texts = [f"{REVIEWS[encoding]} {number}" for number in range(5)]
    content = as_csv([["text", "label"], *([text, "positive"] for text in texts)])
    assert [document.text for document in read(content, encoding).documents] == texts


def test_letters_that_come_late_in_a_large_file_count():
    content = "text,label\n" + "Plain words all along.,positive\n" * 10_000 + f'"{REVIEWS["cp1252"]}",negative'
    assert read(content, "cp1252").documents[-1].text == REVIEWS["cp1252"]


@given(line=st.integers(2, 21), byte=st.integers(0x80, 0xFF), has_mark=st.booleans())
def test_utf_8_with_a_damaged_byte_is_refused_at_its_line(line, byte, has_mark):
    lines = [b"text,label", *["Schöne Tür \ufffd,positive".encode()] * 20]
    lines[line - 1] = b"a" + bytes([byte]) + lines[line - 1]
    with pytest.raises(InputError, match=f":{line}: bytes that are not valid utf-8"):
        read(b"\xef\xbb\xbf" * has_mark + b"\n".join(lines))
