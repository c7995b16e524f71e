"""Two hosts on one machine: network namespaces joined by a cable, with no route to anywhere else.

Both are started with `ray start`, as docs/cluster.md describes. The worker's mount namespace hides the driver's
data, encoder and sweep folder.
"""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil
from helpers import SAMPLE, SMALLEST
from processes import Started, check_record, trials_in, wait_for

from aspectune.search.runners.ray_session import private_home

ADDRESSES = {"head": "10.213.0.1", "worker": "10.213.0.2"}
RAY = Path(sys.executable).with_name("ray")


def ip(*args):
    return subprocess.run(["ip", *args], check=True, capture_output=True, text=True).stdout


def remove_host(name):
    for pid in ip("netns", "pids", name).split():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(int(pid)).kill()
    ip("netns", "delete", name)


@contextmanager
def loopback_host(cwd):
    """Yields a function that runs `ray` in a network namespace that has only loopback."""
    name = f"aspectune-alone-{os.getpid()}"
    with ExitStack() as stack:
        home = stack.enter_context(private_home())
        env = {**os.environ, "HOME": str(home), "RAY_TMPDIR": str(home), "HF_HUB_OFFLINE": "1"}
        env |= {"PATH": f"{RAY.parent}:{env['PATH']}", "RAY_RUNTIME_ENV_WORKING_DIR_CACHE_SIZE_GB": "0"}
        ip("netns", "add", name)
        stack.callback(remove_host, name)
        ip("-n", name, "link", "set", "lo", "up")

        def ray(*args):
            with TemporaryFile("w+") as output:  # not a pipe, which Ray's servers would hold open
                command = ["ip", "netns", "exec", name, RAY, *args]
                done = subprocess.run(command, env=env, cwd=cwd, stdout=output, stderr=output, timeout=400)
                output.seek(0)
                assert done.returncode == 0, output.read()

        yield ray


def sweep_on_two_hosts(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project")
    shutil.copytree(SMALLEST, project / "encoder")
    names = {host: f"aspectune-{host}-{os.getpid()}" for host in ADDRESSES}
    head = f"{ADDRESSES['head']}:6379"
    with ExitStack() as stack:
        home = stack.enter_context(private_home())
        env = {**os.environ, "HOME": str(home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1", "HF_HUB_OFFLINE": "1"}
        env["RAY_TMPDIR"] = str(home)
        for name in names.values():
            ip("netns", "add", name)
            stack.callback(remove_host, name)
        ip("link", "add", "head", "netns", names["head"], "type", "veth", "peer", "worker", "netns", names["worker"])
        for host, name in names.items():
            ip("-n", name, "address", "add", f"{ADDRESSES[host]}/24", "dev", host)
            for link in ("lo", host):
                ip("-n", name, "link", "set", link, "up")

        def start(host, hidden, *flags):
            mounts = "".join(f"mount -t tmpfs none '{path}' && " for path in hidden)
            shell = ["sh", "-c", f'{mounts}hostname {host} && exec "$@"', "sh"]
            flags = [*flags, f"--node-ip-address={ADDRESSES[host]}", "--object-store-memory=200000000"]
            command = ["ip", "netns", "exec", names[host], "unshare", "--uts", "--mount", *shell, RAY, "start", *flags]
            with (log := tmp_path / f"{host}.log").open("w") as output:
                subprocess.run(command, env=env, cwd="/", stdout=output, stderr=output, timeout=120)
            wait_for(lambda: "Ray runtime started" in log.read_text(), 1)

        (temp := home / "ray").mkdir()
        start("head", [], "--head", "--port=6379", "--include-dashboard=false", "--num-cpus=0")
        start("worker", [project, temp], "--num-cpus=1", f"--address={head}")
        flags = ["demo.yaml", "--model=encoder", "--trials=4", "--set=space.epochs=6", "--address", head, "--out=sweep"]
        flags += ["--set=search.prune=false", "--weak=test.jsonl", "--test=dev.jsonl", "--set=space.weak_epochs=1"]
        with Started("sweep", *flags, prefix=["ip", "netns", "exec", names["head"]], cwd=project, env=env) as sweep:
            sweep.finish()
    check_record(project / "sweep")
    return trials_in(project / "sweep")
