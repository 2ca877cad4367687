"""The parser, its ONNX backend and the segmenter."""
