"""Running a sweep on a Ray cluster that the user has started."""

import logging
import math
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aspectune.errors import InputError
from aspectune.files import versions
from aspectune.models import cards
from aspectune.search import nodes
from aspectune.search.driver import Driver
from aspectune.search.nodes import Node
from aspectune.search.tuner import run_name, run_trials
from aspectune.spaces.fit import Fit, wanted_memory
from aspectune.spaces.inputs import Inputs
from aspectune.spaces.resources import UNKNOWN_MEMORY, Share, granted
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.trainables import shipping
from aspectune.trainables.job import Job
from aspectune.trainables.storage import Storage
from aspectune.units import format_size

log = logging.getLogger(__name__)

_TRIALS_PER_NODE = 4  # by default, on nodes without a GPU
_CPUS_PER_GPU_TRIAL = 4
_RECOUNT_SECONDS = 2.0
_REMIND_SECONDS = 60.0


class Cluster:
    def __init__(self) -> None:
        self._nodes = nodes.living_nodes()
        self._startable = nodes.startable_nodes(self._nodes)
        self._counted = self._reminded = -math.inf

    def fit(self, spec: SweepSpec, inputs: Inputs) -> Fit:
        """Settle each trial's share, and check every node that could run one."""
        with Storage(spec.storage).marker() if spec.storage else nullcontext() as marker:
            surveyed = nodes.survey([node for node in self._nodes if node.cpus], marker, use_cards=spec.gpus != 0)
        # Ray also counts GPUs that torch cannot reach through CUDA, such as Apple's.
        without_cuda = [node for node, facts in surveyed.items() if node.gpus and not facts["cards"]]
        everything = [replace(node, gpus=0) if node in without_cuda else node for node in self._nodes]
        everything += self._startable
        gpus = float(any(node.gpus for node in everything)) if spec.gpus is None else spec.gpus
        able = [node for node in everything if node.slots(spec.cpus or 1, gpus)]
        if not able:
            raise InputError(
                f"a trial asks for {spec.cpus or 1} CPU and {gpus:g} GPU, and no node has that. Available: "
                f"{'; '.join(map(str, everything))}. Lower `resources`, or add a node."
            )
        if gpus and without_cuda:
            raise InputError(
                f"the node {without_cuda[0].name} offers Ray a GPU that torch cannot use through CUDA, so trials "
                "would fail there. Start it with `ray start --num-gpus=0`, or pass --set resources.gpus=0."
            )
        found = {node: facts for node, facts in surveyed.items() if node.slots(spec.cpus or 1, gpus)}
        cpus = spec.cpus or _default_cpus(able, found, gpus, spec.memory or wanted_memory(spec, inputs))
        for node, facts in found.items():
            _check(node, facts, spec, inputs.model_bytes * (len(inputs.encoders) + 4 * node.slots(cpus, gpus)))
        offers = {node: _memory(node, facts, cpus, gpus) for node, facts in found.items()}
        limits = [granted(spec.memory or there, there, gpus, node.name) for node, there in offers.items()]
        memory = min(limits, default=spec.memory or UNKNOWN_MEMORY)
        share = Share(cpus, gpus, memory, 1)
        parallel = min(self._capacity(share), spec.parallel or math.inf, spec.max_trials or math.inf)
        return Fit(inputs, spec.precision, replace(share, parallel=int(parallel)))

    def run(self, driver: Driver, job: Job) -> None:
        job = replace(job, parcels={name: shipping.pack(encoder) for name, encoder in job.encoders.items()})
        nodes.remove_scratch(run_name(driver))
        try:
            with TemporaryDirectory() as scratch:
                run_trials(driver, job, Path(scratch), lambda: self._slots(job.share, driver.spec.parallel))
        finally:
            with suppress(Exception):  # the cluster may be what failed
                nodes.remove_scratch(run_name(driver))

    def _capacity(self, share: Share) -> int:
        """Trials that wait for a node are what makes the autoscaler start one."""

        def slots(among: list[Node]) -> int:
            return sum(node.slots(share.cpus, share.gpus) for node in among)

        return max(1, slots(self._nodes), slots([*self._startable, *(node for node in self._nodes if node.is_head)]))

    def _slots(self, share: Share, most: int | None) -> int:
        """How many trials to have under way, as nodes come and go."""
        now = time.monotonic()
        if now - self._counted > _RECOUNT_SECONDS:
            self._nodes, self._counted = nodes.living_nodes(), now
            if now - self._reminded > _REMIND_SECONDS and not any(n.slots(share.cpus, share.gpus) for n in self._nodes):
                self._reminded = now
                who = "the autoscaler to start a node" if self._startable else "a node to join"
                log.info("Waiting for %s with %d CPU and %g GPU", who, share.cpus, share.gpus)
        return int(min(self._capacity(share), most or math.inf))


def _default_cpus(able: list[Node], found: dict[Node, dict[str, Any]], gpus: float, wanted: float) -> int:
    """As many as leave no node out and no GPU idle; on CPUs, enough that their share of the RAM suffices."""
    if gpus:
        return max(1, int(min(_CPUS_PER_GPU_TRIAL, *(node.cpus * gpus / node.gpus for node in able))))
    smallest = int(min(node.cpus for node in able))
    for_memory = (math.ceil(node.cpus * wanted / facts["ram"]) for node, facts in found.items() if facts["ram"])
    return min(smallest, max(1, smallest // _TRIALS_PER_NODE, *for_memory))


def _memory(node: Node, facts: dict[str, Any], cpus: int, gpus: float) -> int:
    if gpus:
        return int(min(card["memory"] for card in facts["cards"]) * gpus)
    return int(facts["ram"] // node.slots(cpus, gpus)) or UNKNOWN_MEMORY


def _check(node: Node, facts: dict[str, Any], spec: SweepSpec, disk: int) -> None:
    for name, own in versions(nodes.LIBRARIES).items():
        theirs = facts["versions"].get(name)
        if theirs is None or (name == "aspectune" and theirs != own):
            has = f"{name} {theirs}" if theirs else f"no {name}"
            raise InputError(f"the node {node.name} has {has}, and the driver has {own}. Install the same there.")
        if theirs.partition("+")[0] != own.partition("+")[0]:
            log.warning("the node %s has %s %s, and the driver has %s", node.name, name, theirs, own)
    if message := cards.fault_message(facts["cards"], f"the node {node.name}"):
        raise InputError(message)
    if facts["storage_error"]:
        raise InputError(
            f"the node {node.name} cannot use the storage {spec.storage} ({facts['storage_error']}). "
            "Name one that all nodes share, or remove `storage`."
        )
    if facts["disk"] < disk:
        raise InputError(
            f"the node {node.name} has {format_size(facts['disk'])} free in Ray's temp folder, and its trials "
            f"need {format_size(disk)}. Free some space."
        )
