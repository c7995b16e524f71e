"""What a sweep's folder holds: the manifest, the study with its trials, and the models."""
