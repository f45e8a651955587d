"""A reclosing interlock for breakers with pre-insertion resistors."""

import os

__version__ = "0.1.0"

# onnxruntime reads this on import; without it, it uploads telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
