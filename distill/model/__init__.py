"""The networks, their torch backend and their ONNX form."""
