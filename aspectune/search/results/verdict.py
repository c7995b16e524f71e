"""What a reader needs to know before trusting a winner, in sentences."""

from aspectune.search.results.significance import Comparison
from aspectune.search.results.summary import Best


def verdict(best: Best) -> list[str]:
    sentences = list(best.warnings)
    if best.baseline and best.baseline.trial == best.trial:
        sentences.append("No trial beat the baseline.")
    for rival, comparison in best.comparisons.items():
        if comparison:
            sentences.append(_comparison_in_words(rival.replace("_", "-"), comparison))
    if best.confirmed:
        seeds = len(best.confirmed[0].scores)
        sentences.append(
            f"The winner has the best mean over {seeds} fresh seeds, and its model is the best of those runs."
        )
    else:
        sentences.append(
            "Each trial ran with one seed, so the top score is partly luck. `aspectune confirm` measures that."
        )
    unfinished = [f"{count} {state}" for state, count in best.reruns.items() if state != "complete"]
    if unfinished:
        sentences.append(f"Not all reruns are complete: {', '.join(unfinished)}. See `aspectune status`.")
    if best.unconfirmed:
        sentences.append(
            f"Trial {best.unconfirmed} now leads the search and has not been rerun. Run `aspectune confirm`."
        )
    for name, scores in (("winner", best), ("baseline", best.baseline)):
        if scores and scores.cut_short:
            sentences.append(
                f"Time ran out while the {name} trained, so its config would train further than this model."
            )
    return [*sentences, "The winner was chosen on dev, so its dev score is optimistic."]


def _comparison_in_words(rival: str, comparison: Comparison) -> str:
    sources, intervals = [], []
    if comparison.documents:
        sources.append("dev documents")
        intervals.append("{:+.3f} to {:+.3f} between their saved models".format(*comparison.documents))
    if comparison.seeds:
        sources.append("seeds")
        intervals.append("{:+.3f} to {:+.3f} between their means".format(*comparison.seeds))
    if comparison.beyond_noise is not None:
        judgement = "beyond noise" if comparison.beyond_noise else "within noise"
    elif sources:
        judgement = f"more than the choice of {sources[0]} explains"
    else:
        judgement = "of unknown certainty"
    evidence = f" (95%: {'; '.join(intervals)})" if intervals else ""
    return f"The gain of {comparison.gain:.3f} over the {rival}, trial {comparison.trial}, is {judgement}{evidence}."
