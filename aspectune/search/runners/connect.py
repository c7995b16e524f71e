"""The runner for an address."""

from contextlib import ExitStack, closing

from aspectune.search.runners.base import Runner
from aspectune.search.runners.local import LocalRunner
from aspectune.search.runners.ray_session import joined_ray

LOCAL = "local"


class Connection(ExitStack):
    """One command's link to Ray. Its tasks share it, as long as they run at the same address."""

    _address: str | None = None
    _runner: Runner

    def runner_at(self, address: str) -> Runner:
        if address != self._address:
            self.close()
            self._runner, self._address = self._connect(address), address
        return self._runner

    def _connect(self, address: str) -> Runner:
        if address == LOCAL:
            return self.enter_context(closing(LocalRunner()))
        self.enter_context(joined_ray(address))
        from aspectune.search.runners.cluster import ClusterRunner  # Ray must be imported under our settings

        return ClusterRunner()
