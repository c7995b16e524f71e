import pandas as pd
import pyarrow as pa
import pytest
from helpers import ROOT

import aspectune
from aspectune import InputError

MODEL = ROOT / "tests/stored/format-1-kinds/models/aspects"


@pytest.mark.parametrize("kind", [pd.DataFrame, dict, pa.table])
def test_predict_labels_the_text_column_of_a_table(kind):
    model, columns = aspectune.load(MODEL), {"stars": [5, 1, None], "Review": ["Good soup.", "Rude waiter.", None]}
    assert model.predict(kind(columns)) == model.predict(["Good soup.", "Rude waiter.", ""])


def test_predict_does_not_guess_between_two_columns():
    with pytest.raises(InputError, match=r"(?s)which of 'a', 'b' holds the text.*predict\(frame\['NAME'\]\)"):
        aspectune.load(MODEL).predict(pd.DataFrame({"a": ["Good soup."], "b": ["Rude waiter."]}))
