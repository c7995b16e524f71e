"""A Ray cluster of real processes on loopback."""

import site
from contextlib import contextmanager

import psutil

from aspectune.environment import environment
from aspectune.search.runners.ray_session import private_home


class Nodes:
    def __init__(self, home):
        from ray.cluster_utils import Cluster

        self._home, self._cluster = home, Cluster(shutdown_at_exit=False)

    def add(self, cpus, env=None, **options):
        """The first node is the head."""
        if self._cluster.head_node is None:
            options |= {"include_dashboard": False}
        settings = {"HOME": str(self._home), "PYTHONUSERBASE": site.getuserbase(), "HF_HUB_OFFLINE": "1"}
        with environment(settings | (env or {})):
            return self._cluster.add_node(num_cpus=cpus, memory=4 * 2**30, **options)

    @property
    def address(self):
        return self._cluster.address

    @property
    def head(self):
        return self._cluster.head_node

    def kill(self, node):
        """As a preemption would: all its processes at once, without notice."""
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        for process in (raylet, *raylet.children(recursive=True)):
            process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


@contextmanager
def ray_nodes():
    with private_home() as home, environment({"RAY_TMPDIR": str(home)}):
        nodes = Nodes(home)
        try:
            yield nodes
        finally:
            nodes._cluster.shutdown()
