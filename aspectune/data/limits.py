"""What no real data reaches. Beyond it a file is refused, before it can exhaust memory. docs/data.md lists these."""

FILE_BYTES = 2 * 2**30  # also of an XLSX or Parquet file once unpacked
SWEEP_FILE_BYTES = 2**20
LINE_CHARACTERS = 50_000_000
TEXT_CHARACTERS = 1_000_000  # of a labelled text
DEPTH = 32
COLUMNS = 5_000
CELLS = 100_000_000
LABELS = 5_000
