"""The rules for tables. A format gives a `Table`, `columns` finds what its columns mean, and `rows` reads them."""
