"""Results that are kept as they come, so that a long benchmark can be stopped and go on."""

import json
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


class KeptResults:
    """A JSON Lines file with a line for each run: what was run, and its `scores`."""

    def __init__(self, path):
        self._path = Path(path)

    def lines(self):
        return [json.loads(line) for line in self._path.read_text().splitlines()] if self._path.exists() else []

    def scores(self, measure, **run):
        """The scores of this run. `measure` is called only if they are not kept yet."""
        for line in self.lines():
            if line == run | {"scores": line["scores"]}:
                return line["scores"]
        scores = {name: round(score, 4) for name, score in measure().items() if isinstance(score, int | float)}
        with self._path.open("a") as file:
            print(json.dumps(run | {"scores": scores}), file=file)
        return scores
