"""Starting a Ray of our own that listens on loopback and contacts nothing, or joining a cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import DEFAULT, patch

from aspectune.environment import environment
from aspectune.errors import InputError, cause
from aspectune.search.runners.ray_cleanup import cleared_afterwards

_OBJECT_STORE_BYTES = 512 * 2**20
_MAX_TEMP_PATH = 20  # Ray's sockets lie some 80 characters below it, and a socket's path may have 103

QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Tune's own state is never read back
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # our searcher sets the limit
}
LOOPBACK_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),  # Ray reads it once a process
}


@contextmanager
def private_home() -> Iterator[Path]:
    """Yield a folder to serve Ray as HOME. Only the user can enter it.

    The file in it stops the head from probing cloud metadata addresses. Links to the dot files of the real HOME
    keep cloud and MLflow credentials where their libraries look for them.
    """
    is_short = len(tempfile.gettempdir()) <= _MAX_TEMP_PATH or sys.platform == "win32"
    folder = Path(tempfile.mkdtemp(prefix="at", dir=None if is_short else "/tmp"))
    with cleared_afterwards(folder):
        (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        with suppress(OSError, RuntimeError):  # there may be no home, and Windows may allow no links
            for entry in Path.home().glob(".*"):
                (folder / entry.name).symlink_to(entry)
        yield folder


@contextmanager
def ray_logs_to(handler: logging.Handler) -> Iterator[None]:
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    logger = logging.getLogger("ray")
    before, logger.handlers = logger.handlers, [handler]
    try:
        yield
    finally:
        logger.handlers = before
        handler.close()


def _log_notice(notice: dict[str, Any], **_: object) -> None:
    """Log a node's warning. Ray would print it on stdout, which is for our results."""
    logging.getLogger("ray").warning("\n".join(notice["lines"]))


@contextmanager
def _session(for_children: Mapping[str, str], **options: Any) -> Iterator[None]:
    import ray
    import ray.tune

    if ray.is_initialized():
        raise InputError("Ray is already running in this process. Call ray.shutdown() before the sweep.")
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with ray_logs_to(logging.NullHandler()), patch("ray._private.worker.print_to_stdstream", _log_notice, create=True):
        try:
            with environment(for_children):
                ray.init(logging_level=logging.WARNING, log_to_driver=False, **options)
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own there
            yield
        finally:
            ray.shutdown()


@contextmanager
def local_ray(cpus: int, gpus: int = 0) -> Iterator[Path]:
    """Run Ray for the length of the block, and yield a scratch folder that ends with it."""
    with environment(QUIET_RAY | LOOPBACK_RAY), private_home() as home:
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False  # in case the caller imported Ray before we could say so
        for_workers = {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "PYTHONUSERBASE": site.getuserbase(),
            "HF_HUB_OFFLINE": "1",  # the driver has fetched the encoders
        }
        options = {
            "address": "local",
            "num_cpus": cpus,
            "num_gpus": gpus,  # torch's count: Ray's own includes GPUs without CUDA
            "object_store_memory": _OBJECT_STORE_BYTES,
            "include_dashboard": False,
            "_temp_dir": str(home / "ray"),  # not `home` itself, as Ray opens this folder to everyone
        }
        # Ray would start its dashboard's server even so, and its autoscaler. Both take seconds, and we need neither.
        without_servers = patch.multiple("ray._private.node.Node", start_api_server=DEFAULT, start_monitor=DEFAULT)
        with without_servers, _session(for_workers, **options):
            yield home


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    _require_answer(address)
    is_joined = False
    try:
        with environment(QUIET_RAY), _session({}, address=address):
            is_joined = True
            yield
    except Exception as error:  # no cluster, a wrong token and another Ray version each have their own type
        if is_joined or isinstance(error, InputError):
            raise
        raise InputError(
            f"--address {address}: cannot join the cluster ({cause(error)}). Run the sweep on one of its nodes, "
            "with its token and its versions of Ray and Python."
        ) from None


def _require_answer(address: str) -> None:
    """Refuse an address where nothing answers, which Ray would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal():
        raise InputError(
            f"--address {address}: write auto or the head's HOST:PORT, and run the sweep on a node of the cluster. "
            "From elsewhere, use `ray job submit`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"--address {address}: nothing answers there ({error}). Check that Ray is running.") from None
