"""The commands `summarize` and `review`, after a real race."""

import csv
import json
import os
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, SAMPLE, SMALLEST, TINY, sample
from in_process import ONE_AT_A_TIME, quick_auto, without_ray

import aspectune
from aspectune.data.read import read_labelled

EXPORT = ROOT / "tests" / "stored" / "onnx-1" / "model"
HOSTILE = "=<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    return quick_auto(tmp_path_factory.mktemp("shares") / "sweep", model=[TINY]).path


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    documents, path = [*sample("train"), *sample("dev"), *sample("test")], tmp_path_factory.mktemp("in") / "r.csv"
    rows = [
        {
            "shop": (HOSTILE, "北店", "x" * 80)[number % 3],
            "day": date(2026, 1, 1) + timedelta(number % 50),
            "text": one.text,
        }
        for number, one in enumerate(documents)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def test_a_sweep_corrects_by_its_held_out_predictions(raced, reviews, cli):
    code, out, _ = cli("summarize", raced, reviews, "--by", "shop", "--by", "day", "--json")
    summary = json.loads(out)
    assert (code, summary["is_corrected"], summary["periods"], summary["warnings"]) == (0, True, {"day": "week"}, [])
    assert {tuple(share["group"]) for share in summary["shares"]} == {(), ("shop",), ("day",), ("shop", "day")}
    assert all(share["low"] <= share["share"] <= share["high"] for share in summary["shares"])

    records = aspectune.load(raced).predict(pd.read_csv(reviews))
    for share in (share for share in summary["shares"] if share["category"] and not share["group"]):
        having = [
            any(
                one["category"] == share["category"] and share["polarity"] in (None, one["polarity"])
                for one in opinions
            )
            for opinions in (record["opinions"] for record in records)
        ]
        assert share["counted"] == pytest.approx(sum(having) / len(having), abs=1e-6)


def test_without_labelled_texts_the_counts_are_marked(reviews, cli, tmp_path):
    code, out, _ = cli("summarize", EXPORT, reviews, "--by", "shop", "--out", tmp_path / "shares.csv")
    assert (code, out.startswith("306 texts, uncorrected"), "--labelled FILE" in out) == (0, True, True)
    rows = list(csv.DictReader((tmp_path / "shares.csv").open(encoding="utf-8-sig")))
    assert {row["shop"] for row in rows} == {"(all)", f"'{HOSTILE}", "北店", "x" * 80}
    assert {(row["is_corrected"], row["low"], row["share"] == row["counted"]) for row in rows} == {("False", "", True)}


def test_a_review_has_the_columns_of_its_first_sentence_and_blank_texts_are_left_out(tmp_path):
    rows = [{"group": number // 2, "shop": "AB"[number // 4], "text": "Tasty soup."} for number in range(6)]
    (tmp_path / "in.json").write_text(json.dumps([*rows, {"shop": "B", "text": " "}]))
    summary = aspectune.summarize(EXPORT, tmp_path / "in.json", by="shop", settings={"data.level": "text"})
    assert {share.group["shop"]: share.texts for share in summary.by("shop")} == {"A": 2, "B": 1}


def test_labelled_texts_must_be_new_to_the_model(raced, reviews):
    model = aspectune.open(raced).best().delivered_model
    summary = aspectune.summarize(model, reviews, labelled=[*sample("train")[95:], *sample("test")])
    assert (summary.is_corrected, summary.shares[0].labelled) == (True, 96 + 55)
    with pytest.raises(aspectune.InputError, match="has learnt 100 of its 196"):
        aspectune.summarize(model, reviews, labelled=SAMPLE / "train.jsonl")


@pytest.mark.parametrize(("keeps_irrelevant", "method"), [(False, "on the 50 held-out"), (True, "has left out texts")])
def test_a_plain_sweep_corrects_by_dev_unless_its_task_has_left_out_texts(tmp_path, keeps_irrelevant, method):
    files = {name: [one for one in sample(name) if one.relevant or keeps_irrelevant] for name in ("train", "dev")}
    settings = {"space.epochs": 1, "baseline": False, **ONE_AT_A_TIME}
    with without_ray():
        aspectune.sweep(out=tmp_path, task="aspects", model=SMALLEST, trials=1, settings=settings, **files)
    summary = aspectune.summarize(tmp_path, [document.text for document in sample("test")])
    assert (method in summary.method, {share.polarity for share in summary.shares}) == (True, {None})


def test_a_final_model_of_format_3_has_no_held_out_predictions(stored_auto, reviews):
    assert "has kept no held-out predictions" in aspectune.summarize(stored_auto / "sweep", reviews).method
    with pytest.raises(aspectune.InputError, match="has kept no held-out predictions"):
        aspectune.review(stored_auto / "sweep")


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize("is_corrected", [True, False])
def test_the_page(raced, reviews, page, tmp_path, width, is_corrected):
    frame = pd.read_csv(reviews)
    frame["text"] += "" if is_corrected else f" {HOSTILE}"
    aspectune.summarize(raced if is_corrected else EXPORT, frame, by=["day", "shop"], out=tmp_path / "page.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((tmp_path / "page.html").as_uri())
    if folder := os.environ.get("ASPECTUNE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"shares-{width}-{is_corrected}.png"), full_page=True)

    assert (len(requests), page.locator("img, script").count()) == (1, 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert ("uncorrected" in page.inner_text("#method")) != is_corrected
    assert bool(page.locator("#categories .track b").count()) == is_corrected
    assert page.locator(".track").first.bounding_box()["width"] > 80
    assert page.locator(".trend svg").first.locator("circle").count() == 8
    assert HOSTILE in page.inner_text(".groups")
    assert page.locator("#quotes .targets span").count() and page.locator("#quotes blockquote").count()
    assert (HOSTILE in page.inner_text("#quotes")) != is_corrected


@pytest.mark.parametrize("name", ["mend.csv", "mend.xlsx"])
def test_review_writes_all_labels_in_a_sheet_that_reads_back(raced, cli, tmp_path, name):
    code, out, err = cli("review", raced, "--out", tmp_path / name, "--json")
    texts, read = json.loads(out)["texts"], read_labelled(tmp_path / name)
    assert (code, err, read.origin.warnings, read.origin.repairs.counts) == (0, "", {}, {})
    assert [text["doubt"] for text in texts] == sorted((text["doubt"] for text in texts), reverse=True)
    assert [document.text for document in read.documents[: len(texts)]] == [text["text"] for text in texts]
    assert texts[0]["labelled"] != texts[0]["predicted"]

    def labels(documents):
        return {one.text: replace(one, id=str(one.id), polarity=None) for one in documents}

    assert labels(read.documents) == labels(sample("train")[:100])
    assert cli("review", raced, "--out", tmp_path / name)[0] == 2
    assert "have a held-out prediction" in cli("review", raced)[1]
