"""Models in the ONNX form. `engine` and `layout` run them without torch; the other files make them."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # which ONNX Runtime reads as it is imported
