"""The enricher `[enrich.embeddings]`: a vector for each image, to search by words or by picture.

Start with `enricher`. A `checkpoint` is converted once by `torch_model`, and then `onnx_model` runs
it without PyTorch. The modules are apart so that each heavy library loads only when needed.
"""
