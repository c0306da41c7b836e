"""Exports trained models to ONNX."""
