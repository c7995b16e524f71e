"""Measuring the size and the latency of the trials' models, once for each encoder and length."""

from collections.abc import Callable, Iterable, Sequence

from aspectune.data.document import Document
from aspectune.inference.measuring import SizeAndLatency, measure_saved, timed_texts
from aspectune.inference.predictor import Predictor
from aspectune.search.state.costs import Costs, cost_of
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.trial import Trial, best_by_encoder


def with_missing_costs(
    costs: Costs, folder: SweepFolder, trials: Sequence[Trial], texts: Callable[[], Sequence[Document]]
) -> Costs:
    """Each encoder's best model stands for its others. `texts` is called only if there is something to measure."""
    completed = dict(costs)
    for encoder, best in best_by_encoder(trials).items():
        configs = [trial.config for trial in trials if trial.config.model == encoder]
        if any(cost_of(config, costs) is None for config in configs) and folder.models.of(best).exists:
            model = Predictor(folder.models.of(best).path, allow_gpu=False)
            completed[encoder] = _by_length(model, {config.max_length for config in configs}, texts())
    return completed


def _by_length(model: Predictor, lengths: Iterable[int], texts: Sequence[Document]) -> dict[str, SizeAndLatency]:
    """Lengths that hold the median text whole take the same time. They share one timing, so that noise parts none."""
    timed, costs, uncut = timed_texts(texts), {}, None
    for length in sorted(lengths):
        reading = model.with_max_length(length)
        costs[str(length)] = uncut or measure_saved(reading, texts)
        if reading.count_cut(timed) < len(timed) / 2:
            uncut = costs[str(length)]
    return costs
