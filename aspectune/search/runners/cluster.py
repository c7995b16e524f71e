"""Running trials on a Ray cluster that the user has started."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from aspectune.errors import InputError
from aspectune.files import versions
from aspectune.inference.predictor import Predictor
from aspectune.models.gpus import fault_message
from aspectune.planning.inputs import Inputs
from aspectune.planning.memory_check import comfortable_memory
from aspectune.planning.resources import (
    UNKNOWN_MEMORY,
    CoreRates,
    Machine,
    TrialResources,
    default_share_of_gpu,
    gpus_per_trial,
    granted_memory,
    require_whole_gpus,
)
from aspectune.search.driver import Driver
from aspectune.search.runners import nodes
from aspectune.search.runners.autoscaler import startable_nodes
from aspectune.search.runners.nodes import Node, NodeFacts
from aspectune.search.runners.scoring import PredictorOnWorkers
from aspectune.search.runners.tune import run_name, run_trials, ship
from aspectune.spaces.spec import ResourceSettings, SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage
from aspectune.units import GIB, format_size

log = logging.getLogger(__name__)

_TRIALS_PER_NODE = 4  # by default, on nodes without a GPU
_CPUS_PER_GPU_TRIAL = 4
_MODELS_ON_DISK_PER_TRIAL = 4  # its model, and a snapshot of three times that size
_ASSUMED_GPU_MEMORY, _ASSUMED_RAM_PER_CORE = 15 * GIB, 4 * GIB  # of a node that is yet to start
_RECOUNT_SECONDS = 2.0
_REMIND_SECONDS = 60.0


class ClusterRunner:
    def __init__(self) -> None:
        self._nodes = nodes.living_nodes()
        self._startable = startable_nodes(self._nodes)
        # What the nodes have, by the storage that they were asked about and by whether GPUs may be used.
        self._facts: dict[tuple[str | None, bool], dict[Node, NodeFacts]] = {}
        self._scoring_given_up = Event()
        self._counted_at = self._reminded_at = -math.inf

    def machine(self, spec: SweepSpec) -> Machine:
        gpus, able, facts = self._survey(spec)
        cores = int(min(node.cpus for node in able))
        gpu_memories = (gpu["memory"] for found in facts.values() for gpu in found.gpus)
        return Machine(
            cores=cores,
            ram=int(min((found.ram for found in facts.values() if found.ram), default=cores * _ASSUMED_RAM_PER_CORE)),
            gpu_count=int(min(node.gpus for node in able)) if gpus else 0,
            gpu_memory=min(gpu_memories, default=_ASSUMED_GPU_MEMORY) if gpus else 0,
            cpu_has_bf16=bool(facts and _has_bf16(facts, on_gpu=False)),
            core_rates=_slowest(facts),
        )

    def assign_resources(self, spec: SweepSpec, inputs: Inputs) -> TrialResources:
        """Settle what each trial gets, and check every node that could run one."""
        asked = spec.resources
        gpus, able, facts = self._survey(spec)
        wanted_memory = asked.memory or comfortable_memory(spec, inputs, on_gpu=bool(gpus))
        is_all_known = len(facts) == len(able)  # and none is yet to be started
        exclusive = [node for node, found in facts.items() if any(gpu["is_exclusive"] for gpu in found.gpus)]
        if gpus and exclusive:
            require_whole_gpus(gpus, exclusive[0].name)
        elif gpus and asked.gpus is None and is_all_known:
            gpus = _default_share(facts, spec, wanted_memory)
        cpus = asked.cpus or _default_cpus(able, facts, gpus, wanted_memory)
        limits = []
        for node, found in facts.items():
            models_on_disk = len(inputs.encoders) + _MODELS_ON_DISK_PER_TRIAL * node.slots(cpus, gpus)
            _require_usable(node, found, spec.storage, disk=inputs.model_bytes * models_on_disk)
            available = _memory_per_trial(node, found, cpus, gpus)
            limits.append(granted_memory(asked.memory or available, available, on_gpu=bool(gpus), where=node.name))
        parallel = min(self._capacity(cpus, gpus), asked.parallel or math.inf, spec.budget.most_trials or math.inf)
        memory = min(limits, default=asked.memory or UNKNOWN_MEMORY)
        has_bf16 = _has_bf16(facts, on_gpu=bool(gpus)) if is_all_known else None
        return TrialResources(
            cpus=cpus, gpus=gpus, memory=memory, parallel=int(parallel), has_bf16=has_bf16, core_rates=_slowest(facts)
        )

    def run(self, driver: Driver, job: Job) -> None:
        shipment, most = ship(driver, job, with_encoders=True), driver.spec.resources.parallel
        nodes.remove_scratch(run_name(driver))
        try:
            with TemporaryDirectory() as scratch:
                run_trials(driver, shipment, Path(scratch), lambda: self._slots(job.resources, most))
        finally:
            with suppress(Exception):  # the cluster may be what failed
                nodes.remove_scratch(run_name(driver))

    def open_model(self, model: Path, resources: TrialResources) -> Predictor:
        return PredictorOnWorkers(model, resources, self._scoring_given_up)

    def _survey(self, spec: SweepSpec) -> tuple[float, list[Node], dict[Node, NodeFacts]]:
        """The GPUs of a trial, the nodes that can run one, and what those of them have that are there already."""
        asked, key = spec.resources, (spec.storage, spec.resources.allows_gpu)
        if key not in self._facts:
            with Storage(spec.storage).marker() if spec.storage else nullcontext() as marker:
                with_cpus = [node for node in self._nodes if node.cpus]
                self._facts[key] = nodes.inspect_nodes(with_cpus, marker, asked.allows_gpu)
        gpus, able = self._gpus_and_able_nodes(asked, self._facts[key])
        facts = {node: found for node, found in self._facts[key].items() if node.slots(asked.cpus or 1, gpus)}
        return gpus, able, facts

    def _gpus_and_able_nodes(
        self, asked: ResourceSettings, surveyed: dict[Node, NodeFacts]
    ) -> tuple[float, list[Node]]:
        """The GPUs of a trial, and the nodes that can run one. Ray also counts GPUs without CUDA, such as Apple's."""
        without_cuda = [node for node, facts in surveyed.items() if node.gpus and not facts.gpus]
        everything = [replace(node, gpus=0) if node in without_cuda else node for node in self._nodes]
        everything += self._startable
        gpus = gpus_per_trial(asked, has_gpu=any(node.gpus for node in everything))
        able = [node for node in everything if node.slots(asked.cpus or 1, gpus)]
        if not able:
            raise InputError(
                f"a trial asks for {asked.cpus or 1} CPU and {gpus:g} GPU, and no node has that. Available: "
                f"{'; '.join(map(str, everything))}. Lower `resources`, or add a node."
            )
        if gpus and without_cuda:
            raise InputError(
                f"the node {without_cuda[0].name} offers Ray a GPU that torch cannot use through CUDA, so trials "
                "would fail there. Start it with `ray start --num-gpus=0`, or pass --set resources.gpus=0."
            )
        return gpus, able

    def _capacity(self, cpus: int, gpus: float) -> int:
        """How many trials the cluster holds, or can grow to hold. Trials that wait are what makes it grow."""
        grown = [*self._startable, *(node for node in self._nodes if node.is_head)]
        return max(1, *(sum(node.slots(cpus, gpus) for node in among) for among in (self._nodes, grown)))

    def _slots(self, resources: TrialResources, most: int | None) -> int:
        """How many trials to have under way, as nodes come and go."""
        now, cpus, gpus = time.monotonic(), resources.cpus, resources.gpus
        if now - self._counted_at > _RECOUNT_SECONDS:
            self._nodes, self._counted_at = nodes.living_nodes(), now
            if now - self._reminded_at > _REMIND_SECONDS and not any(node.slots(cpus, gpus) for node in self._nodes):
                self._reminded_at = now
                awaited = "the autoscaler to start a node" if self._startable else "a node to join"
                log.info("Waiting for %s with %d CPU and %g GPU", awaited, cpus, gpus)
        return int(min(self._capacity(cpus, gpus), most or math.inf))


def _slowest(facts: dict[Node, NodeFacts]) -> CoreRates | None:
    rates = [CoreRates(*found.core_rates) for found in facts.values() if found.core_rates]
    return CoreRates(min(rate.fp32 for rate in rates), min(rate.bf16 for rate in rates)) if rates else None


def _has_bf16(facts: dict[Node, NodeFacts], *, on_gpu: bool) -> bool | None:
    """Whether all devices are faster in bf16. None for a mix of GPUs, of which each then uses its own best."""
    if not on_gpu:
        return all(found.cpu_has_bf16 for found in facts.values())
    answers = {gpu["has_bf16"] for found in facts.values() for gpu in found.gpus}
    return answers.pop() if len(answers) == 1 else None


def _default_share(facts: dict[Node, NodeFacts], spec: SweepSpec, wanted_memory: float) -> float:
    """The share of a GPU for each trial, so that none lacks a core and no GPU stays idle."""
    smallest_gpu = min(gpu["memory"] for found in facts.values() for gpu in found.gpus)
    by_cores = min(node.cpus / node.gpus / (spec.resources.cpus or 1) for node in facts)
    most_at_once = min(spec.budget.most_trials or math.inf, spec.resources.parallel or math.inf)
    by_trials = most_at_once / sum(node.gpus for node in facts)
    return default_share_of_gpu(smallest_gpu, wanted_memory, min(by_cores, by_trials))


def _default_cpus(able: Sequence[Node], facts: dict[Node, NodeFacts], gpus: float, wanted_memory: float) -> int:
    """The cores of a trial: as many as leave no node out and no GPU idle. On CPUs, enough for its share of the RAM."""
    if gpus:
        return max(1, int(min(_CPUS_PER_GPU_TRIAL, *(node.cpus * gpus / node.gpus for node in able))))
    smallest = int(min(node.cpus for node in able))
    for_memory = (math.ceil(node.cpus * wanted_memory / found.ram) for node, found in facts.items() if found.ram)
    return min(smallest, max(1, smallest // _TRIALS_PER_NODE, *for_memory))


def _memory_per_trial(node: Node, facts: NodeFacts, cpus: int, gpus: float) -> int:
    if gpus:
        return int(min(gpu["memory"] for gpu in facts.gpus) * gpus)
    return int(facts.ram // node.slots(cpus, gpus)) or UNKNOWN_MEMORY


def _require_usable(node: Node, facts: NodeFacts, storage: str | None, disk: int) -> None:
    for name, ours in versions(nodes.LIBRARIES).items():
        theirs = facts.versions.get(name)
        if theirs is None or (name == "aspectune" and theirs != ours):
            has = f"{name} {theirs}" if theirs else f"no {name}"
            raise InputError(f"the node {node.name} has {has}, and the driver has {ours}. Install the same there.")
        if theirs.partition("+")[0] != ours.partition("+")[0]:
            log.warning("the node %s has %s %s, and the driver has %s", node.name, name, theirs, ours)
    if message := fault_message(facts.gpus, f"the node {node.name}"):
        raise InputError(message)
    if facts.storage_error:
        raise InputError(
            f"the node {node.name} cannot use the storage {storage} ({facts.storage_error}). "
            "Name one that all nodes share, or remove `storage`."
        )
    if facts.free_disk < disk:
        raise InputError(
            f"the node {node.name} has {format_size(facts.free_disk)} free in Ray's temp folder, and its trials "
            f"need {format_size(disk)}. Free some space."
        )
