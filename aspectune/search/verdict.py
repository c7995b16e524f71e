"""Whether the winner's lead is beyond noise, in figures and in words."""

import math
from typing import Any

from aspectune.search.selection import Candidate


def compare(winner: Candidate, other: Candidate, documents: list[float] | None) -> dict[str, Any]:
    """`documents` is the bootstrap's interval. `beyond_noise` is None while a source of noise is unmeasured."""
    intervals = {"documents": documents, "seeds": _over_seeds(winner, other)}
    is_clear = [interval[0] > 0 for interval in intervals.values() if interval]
    beyond_noise = False if not all(is_clear) else True if len(is_clear) == len(intervals) else None
    return {"trial": other.trial.number, "gain": winner.mean - other.mean, **intervals, "beyond_noise": beyond_noise}


def _over_seeds(winner: Candidate, other: Candidate) -> list[float] | None:
    """Welch's 95% interval for the difference of the means."""
    if winner.spread is None or other.spread is None:
        return None
    from scipy.special import stdtrit  # slow to import

    parts = [
        (winner.spread**2 / len(winner.reruns), len(winner.reruns)),
        (other.spread**2 / len(other.reruns), len(other.reruns)),
    ]
    variance, gain = sum(part for part, _ in parts), winner.mean - other.mean
    freedom = variance**2 / sum(part**2 / (count - 1) for part, count in parts) if variance else 1
    margin = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return [gain - margin, gain + margin]


def in_words(best: dict[str, Any]) -> list[str]:
    """The sentences that a reader of `best` needs before trusting it."""
    lines = list(best["warnings"])
    if best["baseline"] and best["baseline"]["trial"] == best["trial"]:
        lines.append("No trial beat the baseline.")
    for name, found in best["comparisons"].items():
        if found:
            lines.append(_comparison(name.replace("_", "-"), found))
    if best["confirmed"]:
        seeds = len(best["confirmed"][0]["scores"])
        lines.append(f"The winner has the best mean over {seeds} fresh seeds, and its model is the best of those runs.")
    else:
        lines.append(
            "Each trial ran with one seed, so the top score is partly luck. `aspectune confirm` measures that."
        )
    if others := [f"{count} {state}" for state, count in best["reruns"].items() if state != "complete"]:
        lines.append(f"Not all reruns are complete: {', '.join(others)}. See `aspectune status`.")
    if best["unconfirmed"]:
        lines.append(
            f"Trial {best['unconfirmed']} now leads the search and has not been rerun. Run `aspectune confirm`."
        )
    for name, result in (("winner", best), ("baseline", best["baseline"])):
        if result and result["cut_short"]:
            lines.append(f"Time ran out while the {name} trained, so its config would train further than this model.")
    return [*lines, "The winner was chosen on dev, so its dev score is optimistic."]


def _comparison(name: str, found: dict[str, Any]) -> str:
    sources = {"documents": "dev documents", "seeds": "seeds"}
    what = {"documents": "between their saved models", "seeds": "between their means"}
    ranges = [f"{found[key][0]:+.3f} to {found[key][1]:+.3f} {what[key]}" for key in sources if found[key]]
    measured = " and ".join(source for key, source in sources.items() if found[key])
    partly = f"more than the choice of {measured} explains" if measured else "of unknown certainty"
    judgement = {True: "beyond noise", False: "within noise", None: partly}[found["beyond_noise"]]
    evidence = f" (95%: {'; '.join(ranges)})" if ranges else ""
    return f"The gain of {found['gain']:.3f} over the {name}, trial {found['trial']}, is {judgement}{evidence}."
