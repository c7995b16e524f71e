"""Making the final model from a sweep: `plan`, then `driver` for its runs, `evidence`, and `final_model`."""
