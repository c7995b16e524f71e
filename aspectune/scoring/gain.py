"""One model's lead over another."""

from dataclasses import dataclass

from aspectune.result import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class Gain(Result):
    gain: float
    interval: tuple[float, float] | None  # 95%, over resamples of the texts

    @property
    def is_real(self) -> bool:
        return self.interval is not None and self.interval[0] > 0

    def __str__(self) -> str:
        interval = " (95%: {:+z.3f} to {:+z.3f})".format(*self.interval) if self.interval else ""
        return f"{self.gain:+z.3f}{interval}"
