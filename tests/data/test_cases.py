"""Each file in tests/cases, checked as a user would, gives its right value."""

import json
import resource
import subprocess

import pytest
from helpers import COMMAND, ROOT, opinions_in_words, read

from aspectune import InputError
from aspectune.data.read import read_labelled
from aspectune.data.read_options import ReadOptions
from aspectune.spaces.yaml_entries import from_file

CASES = ROOT / "tests" / "cases"
SOUP_WAITER_BREAD = [["positive soup", "negative waiter"], ["negative rye bread"]]
OPINIONS = {  # of each document
    "acos.tsv": [["SERVICE#GENERAL negative"], ["FOOD#QUALITY positive soup", "SERVICE#GENERAL negative waiter"]],
    "annotation-id.csv": [
        ["food positive", "service negative"],
        ["food negative", "service positive"],
        ["food positive"],
    ],
    "braced-labels.csv": [["SPEED positive", "LID negative"], ["SPEED negative"], ["OTHERS"]],
    "conll-spaced-token.txt": [["food ice cream"]],
    "doccano-emoji.jsonl": [["food negative soup"], ["service positive waiter"]],
    "dollar-t.apc": SOUP_WAITER_BREAD,
    "entity-columns.tsv": [["1 bakery", "-1 garage"], ["0 library"]],
    "fenced.csv": [["food positive"], ["food negative"]],
    "germeval-spaced-label.tsv": [["Connectivity negative"] * 2, ["Zugfahrt positive"]],
    "hashes-quads.txt": [["food quality positive soup"], ["service general negative", "drinks quality negative tea"]],
    "hashes-triplets.txt": [*SOUP_WAITER_BREAD, ["positive tea", "positive cake", "positive bill"]],
    "leading-apostrophe.csv": [["food negative soup"], ["food positive bread"]],
    "metadata-columns.csv": [[]] * 20,
    "numbered-blocks.txt": [["FOOD#QUALITY positive", "SERVICE#GENERAL negative"], ["FOOD#QUALITY negative"]],
    "parallel-lists.csv": [["positive soup", "negative waiter"], ["negative bread"]],
    "prodigy-reject.jsonl": [["DELIVERY"], [], []],
    "sentiment-local-name.csv": [[]] * 4,
    "setfit-ordinal.csv": [["negative tea"], ["positive bread"]],
    "space-variants.csv": [["food negative soup", "service negative waiter"], *[["food positive bread"]] * 8],
    "span-overshoot.jsonl": [["FOOD positive Lovely soup", "SERVICE negative slow waiter"]],
    "studio-double-space.json": [["food onion  soup"]],
    "studio-newest-first.csv": [["food negative"], ["service positive"]],
    "studio-side-choice.json": [["FOOD positive soup"], ["SERVICE negative waiter"]],
    "three-columns.atepc": [["negative rye bread"], ["positive soup"]],
    "triples.jsonl": [["food positive soup", "service negative waiter"], ["price negative bill"], ["service negative"]],
    "two-entities.json": [["price positive PLACE1", "price negative PLACE2"], ["quiet positive PLACE1"]],
}
LABEL_COUNTS = {
    "classlabel-names.parquet": {"billing": 1, "delivery": 2, "product": 1},
    "fullwidth.csv": {"positive": 2, "negative": 1},
    "metadata-columns.csv": {"positive": 10, "negative": 10},
    "sentiment-and-gold-column.csv --column=polarity=ferry_sentiment": {"negative": 2, "positive": 1, "neutral": 1},
    "sentiment-local-name.csv": {"positif": 1, "negatif": 2, "netral": 1},
    "stars-third.tsv": {"positive": 1, "negative": 1, "neutral": 1},
}
FINDINGS = {
    "comment-line.jsonl": "error: comment-line.jsonl:1: not valid JSON",
    "conll-spaced-token.txt": "warning: conll-spaced-token.txt:2: 1 x line with more columns",
    "doccano-emoji.jsonl": "offsets counted in UTF-16",
    "germeval-spaced-label.tsv": ":1: 1 x space inside a label",
    "header-only-wide.csv": "error: header-only-wide.csv: it holds no documents",
    "null-text.jsonl": 'error: null-text.jsonl:1: "text" is null',
    "one-bad-byte.csv": "error: one-bad-byte.csv:62: bytes that are not valid utf-8",
    "one-class.csv --task=polarity": "error: one-class.csv: every training example is 'positive'",
    "sentiment-and-gold-column.csv": "--column polarity=ferry_sentiment  (documents 4, polarities of texts 4)",
    "sentinel.csv": (
        "sentinel.csv:4: the polarity '-999' (6) looks like a code for no label. If it is, pass --drop -999"
    ),
    "span-overshoot.jsonl": "span ends just past the text",
    "studio-side-choice.json": "'note' is taken for a side question",
    "wide-codes.csv": "--column aspects=food,service,price --drop -2",
    "windows-1250.csv": "is read as cp1250, which gives 'Café', 'był', 'świetna'",
}


@pytest.fixture
def check(cli, monkeypatch):
    monkeypatch.chdir(CASES)

    def run(arguments):
        code, out, _ = cli("check", *arguments.split(), "--json")
        found = json.loads(out)
        findings = "\n".join(f"{finding['level']}: {finding['message']}" for finding in found["findings"])
        assert code == (2 if "error:" in findings else 0)
        return found["files"], findings

    return run


def documents_of(name, **options):
    return read_labelled(CASES / name, ReadOptions(**options), log_reading=False).documents


@pytest.mark.parametrize("name", OPINIONS)
def test_opinions(name):
    assert opinions_in_words(documents_of(name)) == OPINIONS[name]


@pytest.mark.parametrize("arguments", LABEL_COUNTS)
def test_labels_of_whole_texts(check, arguments):
    ((file,), _) = check(arguments)
    assert file["labels"]["polarity"] == LABEL_COUNTS[arguments]


@pytest.mark.parametrize("arguments", FINDINGS)
def test_findings(check, arguments):
    assert FINDINGS[arguments] in check(arguments)[1]


@pytest.mark.parametrize(("name", "start"), [("setfit-ordinal.csv", 25), ("studio-double-space.json", 7)])
def test_a_target_that_occurs_twice(name, start):
    assert documents_of(name)[0].opinions[0].start == start


@pytest.mark.parametrize("role", ["target", "labels"])
def test_lists_side_by_side_that_the_user_names(role):
    documents = documents_of("parallel-lists.csv", columns={role: ("aspect_terms",), "polarity": ("at_polarity",)})
    assert opinions_in_words(documents) == OPINIONS["parallel-lists.csv"]


def test_the_flags_for_codes_work(check):
    ((file,), _) = check("wide-codes.csv --column aspects=food,service,price --drop -2")
    assert (file["documents"], file["labels"]["opinion_polarities"]) == (4, {"1": 3, "-1": 2, "0": 1})


def test_encodings():
    assert documents_of("windows-1250.csv")[1].text == "Zupa była świetna i gorąca. 0"
    assert documents_of("windows-1251.csv")[0].text.startswith("Суп ")
    assert documents_of("windows-1251.csv", encoding="cp1252")[0].text.startswith("Ñóï ")
    first, second = documents_of("windows-1252.csv")
    assert ("„Spaß“" in first.text, "heiß…" in second.text) == (True, True)


def test_a_no_break_space_in_a_sweep_file_is_named():
    with pytest.raises(InputError, match="yaml:1: a no-break space"):
        from_file(CASES / "nbsp-after-key.yaml")


def test_a_parquet_file_that_unpacks_to_gigabytes_is_refused_in_little_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    command = [*COMMAND, "check", CASES / "repeated-text.parquet"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert (result.returncode, "beyond the limit of 2.00GiB" in result.stdout + result.stderr) == (2, True)


def test_json_in_a_markdown_fence():
    documents = documents_of("fenced-json.jsonl")
    assert (len(documents), sum(len(document.opinions) for document in documents)) == (6, 8)
    row = '{"review": "Cold soup", "label": "food:negative"}'
    for content in (row, f"[\n{row}\n]"):
        (document,) = read(f"```json\r\n{content}\r\n```\r\n").documents
        assert (document.text, opinions_in_words([document])) == ("Cold soup", [["food negative"]])
