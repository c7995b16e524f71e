"""What the search has bought, and how far its winner can be trusted, in sentences."""

from aspectune.search.results.headline import default_name
from aspectune.search.results.significance import Comparison
from aspectune.search.results.summary import Best

_FAILED_BELOW = 0.4  # of the winner's score
_WHAT_PAYS = "More trials will not change that. A start, weak labels, a larger encoder and `aspectune finish` can."


def has_failed_to_learn(score: float, best: Best) -> bool:
    top = best.dev[best.objective]
    return bool(top > 0 and score < _FAILED_BELOW * top)


def is_of_one_race(best: Best) -> bool:
    """Whether the search's scores are only those of a race's first fold, and so no verdict rests on them."""
    return bool(best.final and best.final.has_raced and not best.confirmed)


def _what_the_search_bought(best: Best) -> list[str]:
    comparison, name = best.comparisons.get("default"), default_name(best)
    if best.default is None:
        return [f"{name.capitalize()} was not trained to its end, so what the search bought is not known."]
    if comparison and comparison.gain > 0:
        sentences = [_comparison_in_words(name.removeprefix("the "), comparison)]
        if comparison.beyond_noise is not False:
            return sentences
        outcome = "So the search bought nothing that one `aspectune train` would not have given."
    else:
        sentences = [f"No trial beat {name}."] if best.has_own_space else []
        outcome = "The search bought nothing: no trial beat the default config, which one `aspectune train` gives."
    if not best.has_own_space:
        sentences.append(outcome)
    if best.untried:
        values = "; ".join(f"{name} {', '.join(map(str, values))}" for name, values in best.untried.items())
        return [*sentences, f"No trial has had {values}. `aspectune resume --trials N` goes on."]
    return sentences if best.final else [*sentences, _WHAT_PAYS]


def verdict_on_search(best: Best) -> list[str]:
    if is_of_one_race(best):
        return []
    sentences = _what_the_search_bought(best)
    runner_up, baseline = best.comparisons.get("runner_up"), best.comparisons.get("baseline")
    if runner_up and not (best.default and best.default.trial == runner_up.trial):
        sentences.append(_comparison_in_words("runner-up", runner_up))
    if best.baseline and best.baseline.trial == best.trial:
        sentences.append("No trial beat the baseline.")
    elif best.baseline and has_failed_to_learn(best.baseline.dev[best.objective], best):
        score = best.baseline.dev[best.objective]
        sentences.append(f"The baseline, the paper's recipe, failed to learn here ({score:.3f}), so it sets no bar.")
    elif baseline:
        sentences.append(f"The baseline, the paper's recipe, is {baseline.gain:.3f} behind.")
    if best.confirmed:
        seeds = len(best.confirmed[0].scores)
        sentences.append(
            f"The winner has the best mean over {seeds} fresh seeds, and its model is the best of those runs."
        )
    else:
        sentences.append(
            "Each trial ran with one seed, so the top score has a selection bias. `aspectune confirm` measures that."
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
    return sentences


def _comparison_in_words(rival: str, comparison: Comparison) -> str:
    sources, intervals = [], []
    if comparison.documents:
        sources.append("dev documents")
        intervals.append("{:+z.3f} to {:+z.3f} between their saved models".format(*comparison.documents))
    if comparison.seeds:
        sources.append("seeds")
        intervals.append("{:+z.3f} to {:+z.3f} between their means".format(*comparison.seeds))
    if comparison.beyond_noise is not None:
        certainty = "beyond noise" if comparison.beyond_noise else "within noise"
    elif sources:
        certainty = f"more than the choice of {sources[0]} explains"
    else:
        certainty = "of unknown certainty"
    in_brackets = f" (95%: {'; '.join(intervals)})" if intervals else ""
    return f"The gain of {comparison.gain:.3f} over the {rival}, trial {comparison.trial}, is {certainty}{in_brackets}."
