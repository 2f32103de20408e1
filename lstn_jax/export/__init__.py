"""A model as ONNX or StableHLO, for programs that do not use this package."""
