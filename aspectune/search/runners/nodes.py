"""Asking a cluster's nodes what they have."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from aspectune.errors import InputError, cause
from aspectune.models.gpus import Gpu, read_survey, survey_script

LIBRARIES = ("aspectune", "torch", "transformers")
_ANSWER_SECONDS = 180  # as a node imports torch


@dataclass(frozen=True)
class Node:
    """A node that is there, or (without an id) a kind of node that the autoscaler may start `count` of."""

    name: str
    cpus: float
    gpus: float
    id: str | None = None
    count: int = 1
    is_head: bool = False

    def slots(self, cpus: int, gpus: float) -> int:
        """How many such trials it holds. A share of a GPU cannot straddle two."""
        return int(min(self.cpus // cpus, self.gpus * int(1 / gpus) if gpus else self.cpus)) * self.count

    def __str__(self) -> str:
        return f"{self.name}: {self.cpus:g} CPU, {self.gpus:g} GPU"


def living_nodes() -> list[Node]:
    return [
        Node(
            f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})",
            node["Resources"].get("CPU", 0),
            node["Resources"].get("GPU", 0),
            node["NodeID"],
            is_head="node:__internal_head__" in node["Resources"],
        )
        for node in ray.nodes()
        if node["Alive"]
    ]


def on_each(nodes: Iterable[Node], function: Callable[[], Any]) -> dict[Node, Any]:
    """Run a function on each node that is still there. `function` must be a closure, which Ray sends whole."""
    task = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(function)
    calls = {
        node: task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, False)).remote()
        for node in nodes
    }
    answers = {}
    for node, call in calls.items():
        try:
            answers[node] = ray.get(call, timeout=_ANSWER_SECONDS)
        except ray.exceptions.RayError as error:
            if node in living_nodes():
                reason = cause(getattr(error, "cause", error))
                raise InputError(f"the node {node.name} cannot run a task ({reason}). Repair or remove it.") from None
    return answers


@dataclass(frozen=True, kw_only=True)
class NodeFacts:
    versions: dict[str, str]
    ram: float
    free_disk: int  # in Ray's temp folder
    gpus: list[Gpu]
    cpu_has_bf16: bool  # and is faster in it
    core_rates: tuple[float, float] | None  # in fp32 and bf16; None where the node lacks Aspectune
    storage_error: str | None


def inspect_nodes(nodes: Iterable[Node], marker: tuple[str, str] | None, allow_gpu: bool) -> dict[Node, NodeFacts]:
    """Ask each node what it has. `marker` is the storage's URI and a file in it that every node must see."""
    libraries, gpu_script = LIBRARIES, survey_script() if allow_gpu else None

    def inspect() -> tuple[dict[str, Any], tuple[str, int] | None]:  # needs nothing of ours, which the node may lack
        import shutil
        import subprocess
        import sys
        from contextlib import suppress
        from importlib import import_module, metadata

        import ray

        context, versions, storage_error, gpu_survey = ray.get_runtime_context(), {}, None, None
        for name in libraries:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
        resources = next(node["Resources"] for node in ray.nodes() if node["NodeID"] == context.get_node_id())
        if gpu_script and resources.get("GPU") and "torch" in versions:
            done = subprocess.run([sys.executable, "-c", gpu_script], capture_output=True, text=True)
            gpu_survey = done.stdout, done.returncode
        if marker:
            storage_uri, file = marker
            try:
                from pyarrow import fs

                system = fs.FileSystem.from_uri(storage_uri)[0] if "://" in storage_uri else fs.LocalFileSystem()
                system.open_input_file(file).close()
                system.open_output_stream(f"{file}-{context.get_node_id()}").close()
            except Exception as error:
                storage_error = str(error)
        cpu_has_bf16, core_rates = False, None
        with suppress(ImportError, AttributeError):  # another version is refused later, with its number
            cpu_has_bf16 = import_module("aspectune.models.cpu").HAS_FAST_BF16
            core_rates = tuple(import_module("aspectune.planning.speed").measure_core_rates())
        facts = {
            "cpu_has_bf16": cpu_has_bf16,
            "core_rates": core_rates,
            "versions": versions,
            "ram": resources.get("memory", 0),
            "free_disk": shutil.disk_usage(context.get_temp_dir()).free,
            "storage_error": storage_error,
        }
        return facts, gpu_survey

    return {
        node: NodeFacts(**facts, gpus=read_survey(*gpu_survey) if gpu_survey else [])
        for node, (facts, gpu_survey) in on_each(nodes, inspect).items()
    }


def remove_scratch(name: str) -> None:
    """Delete what the Tune run `name` has left on the nodes, in this session or one that was killed."""

    def remove() -> None:
        import shutil
        from pathlib import Path

        import ray

        context = ray.get_runtime_context()
        for folder in Path(context.get_temp_dir(), context.get_session_name()).glob(f"artifacts/*/{name}"):
            shutil.rmtree(folder, ignore_errors=True)

    on_each(living_nodes(), remove)
