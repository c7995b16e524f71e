"""Users' own files. Each format becomes a `Table`, `columns` finds what its columns mean, and `rows` reads them."""
