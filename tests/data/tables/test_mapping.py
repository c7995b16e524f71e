"""Tables that are read by a mapping: the user's own, an obvious one, or one that a refusal has tried and offers."""

import json
import re
import shlex
from argparse import ArgumentParser

import pytest
from helpers import ROOT, opinions_in_words, read
from hypothesis import given
from hypothesis import strategies as st
from sample_files import as_csv

import aspectune
from aspectune import InputError
from aspectune.cli.flags import add_data, data_overrides
from aspectune.data.prepare import Preparation
from aspectune.data.read import file_reader, read_labelled
from aspectune.data.read_options import ReadOptions
from aspectune.data.unlabelled import read_texts
from aspectune.spaces.read_settings import read_options_of

CASES = ROOT / "tests" / "cases"
SAID = {  # the target of each is its second occurrence
    "We asked for soup and the soup was lovely": ("food", "positive", "soup"),
    "I called a waiter but the waiter only sulked": ("service", "negative", "waiter"),
    "They brought rye bread yet that rye bread was stale": ("food", "negative", "rye bread"),
    "Ask for the bill since the bill is always fair": ("price", "positive", "bill"),
    "She met the host and this host was so kind": ("service", "positive", "host"),
    "Mind the fee because the fee is far too high": ("price", "negative", "fee"),
}
WHOLE = [[" ".join(parts)] for parts in SAID.values()]
TERMS = [[" ".join(parts[1:])] for parts in SAID.values()]
CATEGORIES = [[" ".join(parts[:2])] for parts in SAID.values()]
CODES = {"positive": "1", "negative": "-1"}


class Said:
    def __init__(self, text):
        self.text, (self.category, self.polarity, self.term) = text, SAID[text]
        self.start = text.rindex(self.term)
        self.end = self.start + len(self.term)
        self.first_word, self.stop_word = len(text[: self.start].split()), len(text[: self.end].split())


ALL = list(map(Said, SAID))


def as_json(record):
    return json.dumps(list(map(record, ALL)))


def as_table(header, row):
    return as_csv([*([header.split()] if header else []), *map(row, ALL)])


def as_xml(root, element):
    return f"<{root}>{''.join(map(element, ALL))}</{root}>"


def with_flags(content, flags):
    parser = ArgumentParser()
    add_data(parser)
    options = read_options_of(data_overrides(parser.parse_args(shlex.split(flags))))
    given = {key: getattr(options, key) for key in ("columns", "skip_bad_rows", "drop")}
    return Preparation(drop=options.drop).apply(read(content, **given).documents)


def offers(content):
    """The flags of each, and the counts that it promises."""
    with pytest.raises(InputError) as refusal:
        read(content)
    return re.findall(r"^  (--.*)  \((.*)\)$", str(refusal.value), re.MULTILINE)


def case(name):
    return (CASES / name).read_text()


WITH_OFFSETS = {
    "word offsets": (
        as_json(
            lambda s: {
                "tokens": s.text.split(),
                "aspects": [{"term": s.term.split(), "from": s.first_word, "to": s.stop_word, "polarity": s.polarity}],
            }
        ),
        TERMS,
    ),
    "word numbers": (
        as_json(
            lambda s: {
                "text": s.text,
                "gold": [{"what": s.term, "at": list(range(s.first_word, s.stop_word)), "tone": s.polarity}],
            }
        ),
        TERMS,
    ),
    "a start alone": (as_table("text term position polarity", lambda s: [s.text, s.term, s.start, s.polarity]), TERMS),
    "packed": (
        as_table("text term where polarity", lambda s: [s.text, s.term, f"{s.start}--{s.end}", s.polarity]),
        TERMS,
    ),
    "included ends": (
        as_table("text term from to polarity", lambda s: [s.text, s.term, s.start, s.end - 1, s.polarity]),
        TERMS,
    ),
    "word offsets alone": (
        as_table("text from to polarity", lambda s: [s.text, s.first_word, s.stop_word, s.polarity]),
        TERMS,
    ),
    "by their ids": (
        as_json(
            lambda s: {
                "text": s.text,
                "term_list": {
                    f"{s.start}_{s.end}{s.term}": {"term": s.term, "from": s.start, "to": s.end, "polarity": s.polarity}
                },
            }
        ),
        TERMS,
    ),
    "a polarity in any language after a mark": (
        as_json(lambda s: {"text": s.text, "label": [[s.start, s.end, f"{s.category}#正面"]]}),
        [[f"{s.category} 正面 {s.term}"] for s in ALL],
    ),
    "tagged words": (
        as_json(
            lambda s: {
                "sentence": s.text,
                "triples": [
                    {
                        "sentiment": s.polarity,
                        "target_tags": " ".join(
                            f"{word}\\{'I' if s.first_word <= n < s.stop_word else 'O'}"
                            for n, word in enumerate(s.text.split())
                        ),
                    }
                ],
            }
        ),
        TERMS,
    ),
    "a wrapper": (
        json.dumps({"version": 1, "data": [{"text": s.text, "label": [[s.start, s.end, s.polarity]]} for s in ALL]}),
        TERMS,
    ),
    "sentences of reviews": (
        as_json(
            lambda s: {
                "title": "A visit",
                "sentences": [
                    {
                        "sentence": s.text,
                        "opinions": [
                            {"category": s.category, "polarity": s.polarity, "span": [s.start, s.end], "term": s.term}
                        ],
                    }
                ],
            }
        ),
        WHOLE,
    ),
    "mentions of entities": (
        as_json(
            lambda s: {
                "body": s.text,
                "entities": [
                    {"category": s.category, "mentions": [{"text": s.term, "at": s.start, "sentiment": s.polarity}]}
                ],
            }
        ),
        WHOLE,
    ),
    "XML with attributes": (
        as_xml(
            "reviews",
            lambda s: (
                f'<review><meta><user>u</user></meta><text>{s.text}</text><aspects><aspect category="{s.category}" '
                f'sentiment="{s.polarity}" from="{s.start}" to="{s.end}" term="{s.term}"/></aspects></review>'
            ),
        ),
        WHOLE,
    ),
    "XML with the root of 2014 and the opinions of 2016": (
        as_xml(
            "sentences",
            lambda s: (
                f'<sentence><text>{s.text}</text><Opinions><Opinion category="{s.category}" target="{s.term}" '
                f'polarity="{s.polarity}" from="{s.start}" to="{s.end}"/></Opinions></sentence>'
            ),
        ),
        WHOLE,
    ),
}


@pytest.mark.parametrize("layout", WITH_OFFSETS)
def test_offsets_that_fit_are_found_however_they_are_written(layout):
    content, meant = WITH_OFFSETS[layout]
    documents = read(content).documents
    assert opinions_in_words(documents) == meant
    assert [document.opinions[0].start for document in documents] == [said.start for said in ALL]


@pytest.mark.parametrize(
    ("content", "meant"),
    [
        (
            json.dumps(
                {f"{n}_0": {"sentence": s.text, "term": s.term, "polarity": s.polarity} for n, s in enumerate(ALL)}
            ),
            TERMS,
        ),
        (as_table("text labels", lambda s: [s.text, [f'({s.category}, {s.polarity}, "{s.term}")']]), WHOLE),
        (
            as_xml(
                "data",
                lambda s: (
                    f"<row><text>{s.text}</text><aspect>{s.category}</aspect><polarity>{s.polarity}</polarity></row>"
                ),
            ),
            CATEGORIES,
        ),
        (
            as_table(
                "text term positive negative",
                lambda s: [s.text, s.term, int(s.polarity == "positive"), int(s.polarity == "negative")],
            ),
            TERMS,
        ),
        (
            as_table(
                "text airline date sentiment", lambda s: [s.text, s.category[0] + " Air", "2026-01-02", s.polarity]
            ),
            [[]] * 6,
        ),
        (
            as_csv(
                [
                    ["text", "aspect", "polarity"],
                    *(
                        [s.text, own, s.polarity if own == s.category else "None"]
                        for s in ALL
                        for own in ("food", "service", "price")
                    ),
                ]
            ),
            CATEGORIES,
        ),
        (as_json(lambda s: {"text": s.text, "labels": [[s.category, s.polarity], ["view", "NONE"]]}), CATEGORIES),
    ],
    ids=["by id", "tuples in strings", "XML", "a tick per polarity", "metadata", "none in a row", "none in a pair"],
)
def test_what_is_plain_is_read_without_a_warning(content, meant):
    data = read(content)
    assert (opinions_in_words(data.documents), data.origin.warnings) == (meant, {})


@pytest.mark.parametrize(
    "metadata",
    [
        lambda s: {"tokens": [{"text": s.term, "start": s.start, "end": s.end}]},
        lambda s: {
            "positive_votes": s.start % 2,
            "negative_votes": s.end % 2,
            "useful": s.start % 3,
            "cool": s.end % 3,
        },
        lambda s: {"replies": [{"text": f"Thank you so much for your {s.term} review", "files": [{"url": "x"}]}]},
        lambda s: {"main_category": s.category + "s", "product": s.term, "annotator": s.category[0], "title": "Great"},
    ],
    ids=["tokens", "counts", "replies", "names"],
)
def test_metadata_changes_nothing(metadata):
    documents = read(as_json(lambda s: {"text": s.text, "sentiment": s.polarity, **metadata(s)})).documents
    assert [(one.text, one.polarity, one.opinions) for one in documents] == [(s.text, s.polarity, None) for s in ALL]


def test_the_rows_under_a_bad_row_are_left_out_with_it():
    rows = as_table("text category", lambda s: [s.text, s.category])
    documents = read(f"{rows.rstrip()}\nRude waiter, cold soup,service\n,food", skip_bad_rows=True).documents
    assert opinions_in_words(documents) == [[s.category] for s in ALL]


REFUSED = {
    "no header": (as_table("", lambda s: [s.polarity, s.category, s.term, f"{s.start}:{s.end}", s.text]), WHOLE),
    "arrays": (as_json(lambda s: [s.text, s.category, s.polarity]), CATEGORIES),
    "numbered pairs": (
        as_table("text aspect1 sentiment1 aspect2 sentiment2", lambda s: [s.text, s.category, s.polarity, "", ""]),
        CATEGORIES,
    ),
    "unknown names": (as_table("Satz Bereich Wertung", lambda s: [s.text, s.category, s.polarity]), CATEGORIES),
    "unknown keys": (
        as_json(lambda s: {"text": s.text, "found": [{"name": s.category, "pol": CODES[s.polarity]}]}),
        [[f"{s.category} {CODES[s.polarity]}"] for s in ALL],
    ),
    "categories per polarity": (
        as_table(
            "text positive_aspects negative_aspects",
            lambda s: [s.text, *(s.category * (s.polarity == own) for own in CODES)],
        ),
        CATEGORIES,
    ),
    "a word for no opinion": (
        as_table(
            "text food service price",
            lambda s: [
                s.text,
                *(s.polarity if s.category == own else "Absent" for own in ("food", "service", "price")),
            ],
        ),
        CATEGORIES,
    ),
    "targets of another column": (
        as_table("text translation term polarity", lambda s: [s.text[::-1], s.text, s.term, s.polarity]),
        TERMS,
    ),
    "targets outside the text": (
        as_table("text target polarity", lambda s: [s.text, s.category, s.polarity]),
        CATEGORIES,
    ),
    "terms or categories": (as_table("text aspect polarity", lambda s: [s.text, s.term, s.polarity]), TERMS),
    "a product's category": (
        as_json(lambda s: {"text": s.text, "category": "Dining", "aspects": {s.category: CODES[s.polarity]}}),
        [[f"{s.category} {CODES[s.polarity]}"] for s in ALL],
    ),
    "a tick that is no aspect": (
        as_table(
            "text food service price checked",
            lambda s: [s.text, *(int(s.category == own) for own in ("food", "service", "price")), True],
        ),
        [[s.category] for s in ALL],
    ),
    "a note among labels": (
        as_csv(
            [
                ["text", "labels"],
                *([s.text, (s.category, s.polarity)] for s in ALL),
                ["Hm", "I could not tell what this is about"],
            ]
        ),
        CATEGORIES,
    ),
    "a text in an object": (
        as_json(lambda s: {"review": {"body": s.text, "lang": "en"}, "aspect": s.category, "polarity": s.polarity}),
        CATEGORIES,
    ),
    "a polarity for each word": (
        as_table(
            "text bio pola",
            lambda s: [
                s.text,
                *(
                    " ".join(inside if s.first_word <= n < s.stop_word else outside for n in range(len(s.text.split())))
                    for inside, outside in (("I-ASP", "O"), (CODES[s.polarity], "-9"))
                ),
            ],
        ),
        [[f"{CODES[s.polarity]} {s.term}"] for s in ALL],
    ),
    "a copy of the targets": (
        as_table("text term clean_aspect polarity", lambda s: [s.text, s.term, s.term, s.polarity]).replace(
            "term,", "aspect,"
        ),
        TERMS,
    ),
    "a target after the text": (as_table("text sentiment", lambda s: [f"{s.text} [SEP] {s.term}", s.polarity]), TERMS),
    "two polarities": (
        as_table("text aspect sentiment aspect_sentiment", lambda s: [s.text, s.category, "neutral", s.polarity]),
        CATEGORIES,
    ),
}


@pytest.mark.parametrize("layout", REFUSED)
def test_the_first_offer_is_right_and_each_gives_its_counts(layout):
    content, meant = REFUSED[layout]
    offered = offers(content)
    assert 1 <= len(offered) <= 3
    assert opinions_in_words(with_flags(content, offered[0][0])) == meant
    for flags, counts in offered:
        documents = with_flags(content, flags)
        opinions = sum(len(document.opinions or ()) for document in documents)
        assert f"documents {len(documents)}" in counts
        assert not opinions or f"opinions {opinions}" in counts


@pytest.mark.parametrize(
    ("name", "flags", "counts"),
    [
        ("same-id-two-texts.csv", "", (6, 8, 0, 2)),
        ("nested-target.json", "", (6, 8, 8, 2)),
        ("nested-target.json", "--column 'target=quads[].aspect.term'", (6, 8, 8, 2)),
        ("nested-target.json", "--column 'category=quads[].category' --column target=", (6, 8, 0, 2)),
        ("target-pair.json", "", (6, 8, 8, 1)),
        ("column-per-polarity.csv", "", (6, 8, 8, 1)),
        ("no-review-level.xml", "", (6, 8, 8, 2)),
        ("comma-in-name.csv", "--column 'aspects=Listening, explaining & advising,Cleanliness,Parking'", (8, 10, 0, 3)),
        ("unused-category.csv", None, (9, 9, 0, 3)),
        ("category-beats-aspect.jsonl", None, (6, 12, 0, 2)),
        ("category-beats-aspect.jsonl", "--column category=aspect --drop -3", (6, 8, 0, 2)),
        ("advice-names-wrong-column.csv", None, (6, 8, 0, 2)),
        ("one-odd-row.csv", None, (6, 8, 0, 2)),
    ],
)
def test_cases(name, flags, counts):
    """Without flags of its own, a case is refused, and takes the first offer."""
    documents = with_flags(case(name), offers(case(name))[0][0] if flags is None else flags)
    opinions = [opinion for document in documents for opinion in document.opinions]
    spans, categories = [one for one in opinions if one.end], {one.category for one in opinions}
    assert (len(documents), len(opinions), len(spans), len(categories)) == counts
    assert name == "comma-in-name.csv" or all(opinion.polarity for opinion in opinions)


@pytest.mark.parametrize("name", ["offsets-unused.json", "offsets-packed.json"])
def test_offsets_choose_the_occurrence(name):
    spans = [(one.text, one.opinions[0].start, one.opinions[0].end) for one in read(case(name)).documents]
    assert [text.index(text[start:end]) < start for text, start, end in spans] == [True] * 5


@pytest.mark.parametrize("name", ["polarity-flag-drops-aspects.csv", "comma-in-name.csv"])
def test_a_flag_for_one_role_leaves_the_others(name):
    documents = with_flags(case(name), "--column 'polarity=Overall feeling'")
    assert (sum(len(one.opinions) for one in documents), sum(bool(one.polarity) for one in documents)) == (10, 8)


def test_scores_are_read_by_their_sign_and_ticked_names_by_their_end():
    scores = [-1, -0.7, -0.25, -0.01, 0, 0.1, 0.33, 0.9]
    documents = read(as_csv([["text", "sentiment"], *([f"text {score}", score] for score in scores)])).documents
    assert [one.polarity for one in documents] == [*["negative"] * 4, "neutral", *["positive"] * 3]
    ticked = read("text,FOOD_Negative,FOOD_Positive,PRICE_Negative\na b,0,1,1\nc d,1,0,0").documents
    assert opinions_in_words(ticked) == [["FOOD positive", "PRICE negative"], ["FOOD negative"]]


def test_a_reply_is_not_taken_for_the_text():
    flags = [flags.split()[1] for flags, _ in offers(case("reply-column.csv"))]
    assert flags == ["text=guest_says", "text=owner_answer"]
    with pytest.raises(InputError, match=r"(?s)text=guest_says  \(40 texts.*text=owner_answer"):
        read_texts(CASES / "reply-column.csv", ReadOptions())


def test_an_answer_is_not_taken_for_the_header():
    assert len(read_texts(CASES / "row-like-a-header.csv", ReadOptions())) == 4


def test_nested_texts_are_found_for_predictions_too(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps({"reviews": [{"body": text, "stars": 3} for text in SAID]}))
    for columns in ({}, {"text": ("reviews[].body",)}):
        assert [one.text for one in read_texts(tmp_path / "new.json", ReadOptions(columns))] == list(SAID)


def test_the_sentences_of_a_review_stay_together():
    reviews = [{"sentences": [{"text": s.text, "label": s.category} for s in ALL[n : n + 3]]} for n in (0, 3)]
    assert [one.group for one in read(json.dumps(reviews)).documents] == ["1"] * 3 + ["2"] * 3


def test_one_id_with_a_misspelt_text_names_both_lines():
    rows = as_table("id text category", lambda s: [s.text[:5], s.text, s.category])
    with pytest.raises(InputError, match=":8: this id has nearly the same text on line 2"):
        read(f"{rows.rstrip()}\nWe as,{ALL[0].text.replace('lovely', 'lovly')},price")


def test_a_path_that_leads_nowhere_names_the_nearest():
    with pytest.raises(InputError, match=r"Did you mean 'quads\[\].aspect.term'"):
        with_flags(case("nested-target.json"), "--column 'target=quads[].aspect.terms'")


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (as_table("text category", lambda s: [s.text, s.category]), "one, two,food"),
        (
            as_table("text terms polarity", lambda s: [s.text, [s.term], [s.polarity]]),
            "tea or pie,\"['tea', 'pie']\",['neg']",
        ),
        ("\n".join(json.dumps({"text": s.text, "polarity": s.polarity}) for s in ALL), '{"text": "cut'),
        ("\n".join(json.dumps({"review": s.text, "label": s.category}) for s in ALL), '{"review": "cut'),
        ("\n".join(f"{s.text}####{[[s.term, s.category, s.polarity]]}" for s in ALL), "Tea####[['tea'"),
    ],
    ids=["CSV", "lists", "JSON Lines", "other JSON", "tuples"],
)
def test_a_few_bad_rows_can_be_left_out_and_many_cannot(good, bad):
    lines = good.splitlines()
    content = "\n".join([*lines[:4], bad, *lines[4:]])
    with pytest.raises(InputError, match=r":5: .* 1 of 7 rows cannot be read. Pass:\n  --skip-bad-rows  \(documents 6"):
        read(content)
    data = read(content, skip_bad_rows=True)
    assert [one.text for one in data.documents] == list(SAID)
    assert [count for what, count in data.origin.repairs.counts.items() if "bad row" in what] == [1]
    with pytest.raises(InputError):
        read("\n".join([*lines, *(f"{bad} " for _ in range(4))]), skip_bad_rows=True)


@pytest.mark.parametrize(
    "row", [lambda text, term: [text, term, "positive"], lambda text, term: [text, [(term, "positive")], ""]]
)
def test_files_with_one_header_are_read_by_one_mapping(tmp_path, row):
    dishes = [f"{first}{second}" for first in ("rye", "oat", "pea") for second in ("loaf", "cake", "pie", "bun")]
    for name, terms in {"train": dishes, "dev": dishes[:2]}.items():
        rows = [row(f"A fine {term} for {name}.", term) for term in terms]
        (tmp_path / f"{name}.csv").write_text(as_csv([["text", "aspect", "polarity"], *rows]))
    paths = [tmp_path / "train.csv", tmp_path / "dev.csv"]
    _, dev = map(file_reader(ReadOptions()), paths)
    assert [(one.opinions[0].category, one.opinions[0].start) for one in dev.documents] == [("(term)", 7)] * 2
    assert [file.spans for file in aspectune.check(*reversed(paths)).files] == [2, 12]


@given(st.lists(st.text("ab국수面条ü😊 ", min_size=1, max_size=9).filter(str.strip), min_size=1, max_size=4), st.data())
def test_any_span_of_characters_survives_reading(texts, data):
    spans = {}
    for text in {" ".join(text.split()): None for text in texts}:
        edges = st.sampled_from([index for index, character in enumerate(text) if character != " "])
        first, last = sorted([data.draw(edges), data.draw(edges)])
        spans[f"{text}."] = (first, last + 1)
    records = [
        {"text": text, "said": [{"at": [[text[start:end]], [f"{start}:{end}"]], "tone": "positive"}]}
        for text, (start, end) in spans.items()
    ]
    columns = {"target": ("said[].at[0]",), "offsets": ("said[].at[1]",)}
    documents = read(json.dumps(records), columns=columns).documents
    assert {one.text: (one.opinions[0].start, one.opinions[0].end) for one in documents} == spans


def test_tags_of_opinion_words_are_not_taken_for_a_category():
    content = "soup\tB-ASPECT\nwas\tO\ncold\tB-SENTIMENT\n\ntea\tB-ASPECT\nhot\tB-SENTIMENT\n"
    ((flags, _),) = offers(content)
    assert opinions_in_words(with_flags(content, flags)) == [["ASPECT soup"], ["ASPECT tea"]]


def test_an_unknown_key_of_opinions_is_not_passed_over():
    def record(said):
        implicit = {"Target": [[], []], "Bereich": "view", "Polarity": "neutral"}
        target = [[said.term], [f"{said.start}:{said.end}"]]
        return {
            "text": said.text,
            "gold": [{"Target": target, "Bereich": said.category[::-1], "Polarity": said.polarity}, implicit],
        }

    (first, _), *_ = offers(as_json(record))
    assert opinions_in_words(with_flags(as_json(record), first))[0] == ["doof positive soup", "view neutral"]
    without = with_flags(as_json(record), first.replace("gold[].Bereich", ""))
    assert (opinions_in_words(without), {one.polarity for one in without}) == (TERMS, {None})


@pytest.mark.parametrize("purpose", ["predictions", "texts with aspects"])
def test_an_obvious_mapping_holds_for_predictions_and_questions_too(purpose):
    read_so = read_labelled(CASES / "target-pair.json", purpose=purpose).documents
    assert opinions_in_words(read_so) == opinions_in_words(read(case("target-pair.json")).documents)


def test_a_row_of_totals_is_left_out():
    ticks = case("comma-in-name.csv")
    assert opinions_in_words(read(f"{ticks}Total,23,3,4,3").documents) == opinions_in_words(read(ticks).documents)
