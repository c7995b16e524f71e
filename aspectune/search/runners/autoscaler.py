"""The nodes that a cluster's autoscaler may start. Ray has no call for this, so its config is read on the head."""

import logging
from collections.abc import Iterable
from typing import Any

import ray

from aspectune.search.runners.nodes import Node, on_each

log = logging.getLogger(__name__)


def startable_nodes(nodes: Iterable[Node]) -> list[Node]:
    """The kinds of worker; none on a fixed cluster."""
    port = ray.get_runtime_context().gcs_address.rpartition(":")[2]

    def look() -> tuple[dict[str, Any], str | None]:  # needs nothing of ours, which the node may lack
        import os
        from pathlib import Path

        import psutil
        import ray  # noqa: F401 (it brings psutil)
        import yaml

        if "--no-monitor" in os.environ.get("KUBERAY_GEN_RAY_START_CMD", ""):  # KubeRay runs its own beside the head
            from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer

            try:
                in_pod = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
                namespace = os.environ.get("RAY_CLUSTER_NAMESPACE") or in_pod.read_text().strip()
                return AutoscalingConfigProducer(os.environ["RAY_CLUSTER_NAME"], namespace)(), None
            except Exception as error:
                return {}, str(error)
        for process in psutil.process_iter(["cmdline"]):
            flags = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
            if flags.get("--gcs-address", "").endswith(f":{port}") and "--autoscaling-config" in flags:
                return yaml.safe_load(Path(flags["--autoscaling-config"]).expanduser().read_text()), None
        return {}, None

    startable = []
    for config, error in on_each((node for node in nodes if node.is_head), look).values():
        if error:
            log.warning("KubeRay's worker groups cannot be read (%.200s), so only the present nodes count", error)
        startable += _workers_in(config)
    return startable


def _workers_in(config: dict[str, Any]) -> list[Node]:
    workers, most = [], config.get("max_workers", 0)
    for name, kind in config.get("available_node_types", {}).items():
        count, resources = min(most, kind.get("max_workers", most)), kind.get("resources", {})
        if count and name != config.get("head_node_type"):
            cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
            workers.append(Node(f"{name} (up to {count}, autoscaled)", cpus, gpus, count=count))
    return workers
