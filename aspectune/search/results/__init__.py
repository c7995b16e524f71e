"""What a sweep has found: its trials, its winner, the report and the export."""
