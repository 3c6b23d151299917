"""Pretrained networks on ONNX Runtime: their weights, their graphs and the runtime. Nothing here knows of tracking."""
