"""What a reader needs to know before trusting a winner, in sentences."""

from aspectune.search.results.significance import Comparison
from aspectune.search.results.summary import Best, FinalModel
from aspectune.units import format_latency, format_megabytes

_FAILED_BELOW = 0.4  # of the winner's score
_WHAT_PAYS = "More trials will not change that. A start, weak labels, a larger encoder and `aspectune finish` can."


def has_failed_to_learn(score: float, best: Best) -> bool:
    top = best.dev[best.objective]
    return bool(top > 0 and score < _FAILED_BELOW * top)


def verdict(best: Best) -> list[str]:
    """The warnings, then what to expect of the final model if there is one, then what the search bought."""
    return [*best.warnings, *verdict_on_final(best), *verdict_on_search(best)]


def verdict_on_final(best: Best) -> list[str]:
    final = best.final
    if final is None:
        return []
    estimate = final.estimate
    sentences = [
        *final.warnings,
        f"Expect {best.objective} {estimate.score:.3f} on new text of this kind (95%: {estimate.low:.3f} to "
        f"{estimate.high:.3f}). That is measured {estimate.method}.",
        *_final_against_default(best, final),
        f"The final model is {', '.join(final.made_by)}.",
        f"{'As ONNX it' if final.format == 'onnx' else 'It'} takes {format_megabytes(final.size)}, and "
        f"{format_latency(final.latency)} for one text on a CPU.",
    ]
    if final.more_time:
        sentences.append(final.more_time)
    if final.winner != best.trial:
        sentences.append(f"The search has found a new winner since, trial {best.trial}. Run `aspectune finish` again.")
    return sentences


def _final_against_default(best: Best, final: FinalModel) -> list[str]:
    gains, caveat = [], " of a run that lacks the first fold" if final.has_raced else ""
    for name, scores in (best.default.test if best.default else {}).items():
        if name in final.test:
            score, default = final.test[name][best.objective], scores[best.objective]
            gains.append(f"{score - default:+z.3f} on {name} ({score:.3f} against {default:.3f}{caveat})")
    default = next((tried for tried in final.tried if tried.is_default and not tried.kept), None)
    if default and any(tried.kept for tried in final.tried):
        gain = final.estimate.score - default.score if default.behind is None else default.behind
        gains.append(f"{gain:+z.3f} on the held-out texts that both answered, before any refit")
    if gains:
        return [f"Its gain over one fine-tune of {default_name(best)} is {'; '.join(gains)}."]
    return [f"Its gain over one fine-tune of {default_name(best)} was not measured. That takes a test file."]


def default_name(best: Best) -> str:
    return "the first config of your space" if best.has_own_space else "the default config"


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
    return [*sentences, "The winner was chosen on dev, so its dev score is optimistic."]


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
