"""`summarize`: the share of texts with each label, corrected for the model's errors."""
