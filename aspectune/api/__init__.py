"""The public functions. `aspectune` exports them, and each command calls one of them."""
