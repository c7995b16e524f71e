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


@contextmanager
def s3_bucket(monkeypatch, name):
    """A mock on loopback. Yields its client, and the query that points a URI at it."""
    for key, value in {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{key}", value)
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "{}:{}".format(*server.get_host_and_port())
        s3 = boto3.client("s3", "us-east-1", endpoint_url=f"http://{endpoint}")
        s3.create_bucket(Bucket=name)
        yield s3, f"?region=us-east-1&scheme=http&endpoint_override={endpoint}"
    finally:
        server.stop()
