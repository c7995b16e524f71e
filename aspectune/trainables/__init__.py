"""The one fine-tuning loop, and the Ray Tune trainable around it."""
