"""How MLflow loads a logged model. Stored models name this module, so it must keep its name."""

import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from aspectune.api.loading import load
from aspectune.data.labels import whole_characters
from aspectune.data.tables.table import is_blank

if TYPE_CHECKING:
    import pandas as pd


class _Served:
    def __init__(self, path: str) -> None:
        self._pipeline = load(path)
        self._lock = threading.Lock()  # a tokenizer holds the settings of its current call

    def predict(self, data: Any, params: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
        """`data` is a list of texts, or a table with the column `text`; a column `aspects` asks about those."""
        table = _as_table(data)
        if not len(table):
            return []
        if "text" not in table and len(table.columns) != 1:
            raise ValueError("the request has no column 'text'. Send the reviews under that name, or as a list.")
        cells = table["text"] if "text" in table else table.iloc[:, 0]
        texts = ["" if is_blank(cell) and not isinstance(cell, str) else cell for cell in cells]
        with self._lock:
            if "aspects" not in table:
                return self._pipeline.predict(texts)
            rows = zip(texts, map(_aspects_in, table["aspects"]), strict=True)
            return [self._answer(text, aspects) | {"id": number} for number, (text, aspects) in enumerate(rows, 1)]

    def _answer(self, text: str, aspects: list[str]) -> dict[str, Any]:
        if self._pipeline.needs_aspects and not aspects:  # so there is nothing to classify
            return {"id": 1, "text": whole_characters(text), "opinions": []}
        return self._pipeline.predict([text], aspects)[0]


def _as_table(data: Any) -> "pd.DataFrame":
    import pandas as pd

    data = _without_arrays(data)
    is_one_row = isinstance(data, str) or (isinstance(data, Mapping) and isinstance(data.get("text"), str))
    return pd.DataFrame([data] if is_one_row else data)


def _without_arrays(value: Any) -> Any:
    """MLflow's server turns all within a request's `inputs` into arrays, also a lone text."""
    if isinstance(value, Mapping):
        return {name: _without_arrays(cells) for name, cells in value.items()}
    if isinstance(value, list):
        return list(map(_without_arrays, value))
    return _without_arrays(value.tolist()) if isinstance(value, np.ndarray) else value


def _aspects_in(cell: Any) -> list[str]:
    is_one = isinstance(cell, str) or not isinstance(cell, Iterable)
    return [aspect for aspect in ([cell] if is_one else cell) if not is_blank(aspect)]


def _load_pyfunc(path: str) -> _Served:
    return _Served(path)
