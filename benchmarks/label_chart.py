"""The README's chart, and the table of docs/few-labels.md, from the results that `label_curve.py` has kept."""

import argparse
from pathlib import Path
from statistics import fmean

from kept_results import RESULTS, KeptResults
from label_curve import ALL, FEW_LABELS
from matplotlib.figure import Figure

SIZES = (50, 200, 500, ALL)
TEXTS_IN_ALL = 1486  # the mean of the three files
SERIES = {
    "start": "from a start",
    "weak": "with weak labels",
    "plain": "with neither",
    "0bf8c88": "with six epochs and no names",
}
LABEL_OFFSETS = {"start": (12, -13), "weak": (-12, 7), "plain": (6, -14)}  # of the series that are drawn


def mean_scores(name, key):
    lines = KeptResults(RESULTS / "label_curve.jsonl").lines()
    of_series = [line for line in lines if line["name"] == name and line["data_set"] in FEW_LABELS]
    by_size = {size: [100 * line["scores"][key] for line in of_series if line["size"] == size] for size in SIZES}
    return {size or TEXTS_IN_ALL: fmean(scores) for size, scores in by_size.items() if scores}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    for key in ("f1", "f1_aspect_polarity"):
        for name, title in SERIES.items():
            print(key, title, {size: round(score, 1) for size, score in mean_scores(name, key).items()})

    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, offset in LABEL_OFFSETS.items():
        scores = mean_scores(name, "f1")
        (line,) = axes.plot(list(scores), list(scores.values()), marker="o", label=SERIES[name])
        for size, score in scores.items():
            axes.annotate(
                f"{score:.1f}",
                (size, score),
                xytext=offset,
                textcoords="offset points",
                ha="center",
                c=line.get_color(),
            )
    axes.set(xscale="log", xlabel="labelled texts", ylabel="test F1 on whole opinions")
    axes.set_xticks([*SIZES[:-1], TEXTS_IN_ALL], labels=["50", "200", "500", "about 1,500"])
    axes.minorticks_off()
    axes.margins(x=0.08, y=0.15)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(out, dpi=110)
