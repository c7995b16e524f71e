"""What a trial's model costs to use, as the study stores it."""

from aspectune.inference.measuring import SizeAndLatency
from aspectune.models.config import Config

Costs = dict[str, dict[str, SizeAndLatency]]
"""By encoder, and by `max_length` in digits. The other settings hardly matter."""


def cost_of(config: Config, costs: Costs) -> SizeAndLatency | None:
    """None until a command has ended, and for an encoder that has never completed a trial."""
    return costs.get(config.model, {}).get(str(config.max_length))
