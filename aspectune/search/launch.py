"""Starting a Ray of our own that listens on loopback and contacts nothing."""

import logging
import os
import secrets
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from aspectune.errors import InputError
from aspectune.spaces.resources import Share

_OBJECT_STORE_BYTES = 512 * 2**20
_MAX_TEMP_PATH = 24  # Ray's sockets lie some 80 characters below it, and a socket's path may have 103

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Tune's own state is never read back
}
LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),  # Ray reads it once a process
}


@contextmanager
def environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def private_home() -> Iterator[Path]:
    """A folder to serve Ray as HOME. The file in it stops the head from probing cloud metadata addresses."""
    is_short = len(tempfile.gettempdir()) <= _MAX_TEMP_PATH or sys.platform == "win32"
    folder = Path(tempfile.mkdtemp(prefix="at", dir=None if is_short else "/tmp"))
    try:
        (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _logs_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    logger = logging.getLogger("ray")
    before, logger.handlers = logger.handlers, [handler]
    try:
        yield
    finally:
        logger.handlers = before
        handler.close()


@contextmanager
def local_ray(share: Share, log_file: Path) -> Iterator[Path]:
    """Run Ray for the length of the block, and yield a scratch folder that ends with it."""
    with environment(QUIET | LOCAL), private_home() as home:
        import ray
        import ray.tune
        from ray._private import ray_constants

        if ray.is_initialized():
            raise InputError("Ray is already running in this process. Call ray.shutdown() before the sweep.")
        ray_constants.ENABLE_RAY_CLUSTER = False  # in case the caller imported Ray before we could say so
        for_workers = {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "PYTHONUSERBASE": site.getuserbase(),
            "HF_HUB_OFFLINE": "1",  # the driver has fetched the encoders
            "RAYON_NUM_THREADS": str(share.cpus),
        }
        with _logs_to(log_file):
            try:
                with environment(for_workers):
                    ray.init(
                        address="local",
                        num_cpus=share.cpus * share.parallel,
                        num_gpus=None if share.gpus else 0,
                        object_store_memory=_OBJECT_STORE_BYTES,
                        include_dashboard=False,
                        logging_level=logging.WARNING,
                        log_to_driver=False,
                        _temp_dir=str(home),
                    )
                yield home
            finally:
                ray.shutdown()
