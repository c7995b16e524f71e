"""Which encoders keep to the user's limits on size and latency."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from aspectune.cgroup import usable_cores
from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.files import size_of
from aspectune.inference.measuring import SizeAndLatency, latency
from aspectune.inference.onnx import layout
from aspectune.inference.onnx.conversion import require_onnx_form
from aspectune.inference.wheel import write_wheel
from aspectune.models.encoder import BYTES_PER_WEIGHT
from aspectune.models.tokens import TokenRow, tokenize
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory import HeadSize
from aspectune.search.state.final import MeasuredLimits
from aspectune.spaces.defaults import centre
from aspectune.spaces.spec import FinishSettings, ModelFormat

log = logging.getLogger(__name__)

_BYTES_PER_FINGERPRINT = 16
_BYTES_OF_METADATA = 100_000


def measure_limits(inputs: Inputs, limits: FinishSettings, earlier: MeasuredLimits | None) -> MeasuredLimits:
    """Find the encoders whose models will keep to the limits. Refuses limits that none can meet."""
    max_size, max_latency, format = limits.max_size, limits.max_latency, limits.format
    if earlier and (earlier.max_size, earlier.max_latency, earlier.format) == (max_size, max_latency, format):
        return earlier
    if format == "onnx":
        require_onnx_form(inputs.task)
    measured = {name: _measure_untrained(inputs, name, format) for name in inputs.encoders if max_size or max_latency}
    beyond = [name for name, taken in measured.items() if not taken.is_within(max_size, max_latency)]
    allowed = sorted(inputs.encoders.keys() - beyond)
    if not allowed:
        lighter = "" if format == "onnx" else " With --format onnx they apply to the smaller, quicker ONNX form."
        raise InputError(
            "no encoder keeps to --max-size and --max-latency: "
            f"{'; '.join(f'{name} takes {taken}' for name, taken in measured.items())}. "
            f"Raise the limit, or start a sweep with a smaller --model.{lighter}"
        )
    for name in beyond:
        log.info("%s takes %s, so it can only teach", name, measured[name])
    return MeasuredLimits(max_size=max_size, max_latency=max_latency, allowed=allowed, format=format, taken=measured)


def _measure_untrained(inputs: Inputs, name: str, format: ModelFormat) -> SizeAndLatency:
    """Training changes neither the size of a network nor its speed."""
    from aspectune.inference.saved_model import build_network  # torch
    from aspectune.models.encoder import load_tokenizer, load_weights
    from aspectune.models.infer import infer

    encoder, config, schema = inputs.encoders[name], centre(inputs.spaces[name]), inputs.data.whole_schema
    task, tokenizer = inputs.task, load_tokenizer(encoder.folder)
    network = build_network(load_weights(encoder.folder), task, schema, config, encoder.summary_token)

    others = _BYTES_PER_FINGERPRINT * len(inputs.data.labelled) + _BYTES_OF_METADATA
    if config.category_names:  # whose matrices an ONNX model holds in half precision
        name_maps = HeadSize.of(task, schema, inputs.data.dev).name_matrices * encoder.hidden**2
        others += name_maps * (BYTES_PER_WEIGHT // 2 if format == "onnx" else BYTES_PER_WEIGHT)

    def rows(document: Document) -> list[list[TokenRow]]:
        return tokenize(tokenizer, [task.examples.example(document, schema)], config.max_length)

    if format == "onnx":
        from aspectune.inference.onnx import graph, quantising
        from aspectune.inference.onnx.engine import OnnxEngine

        with TemporaryDirectory() as scratch:
            graph.save_description(Path(scratch), network, tokenizer)
            quantising.save_graph(graph.trace(network), "int8", Path(scratch, layout.GRAPH_FILE))
            write_wheel(Path(scratch))
            engine, size = OnnxEngine(Path(scratch), usable_cores()), size_of(Path(scratch))
        seconds = latency(lambda document: engine.infer(rows(document)), inputs.data.train)
        return SizeAndLatency(size + others, seconds)
    weights = inputs.networks_per_run * sum(weight.nbytes for weight in network.parameters())
    vocabulary = len(tokenizer.backend_tokenizer.to_str(pretty=True).encode())
    seconds = latency(lambda document: infer(network, rows(document)), inputs.data.train)
    return SizeAndLatency(weights + vocabulary + others, inputs.networks_per_run * seconds)
