"""The architectures. `base.py` is their interface, and `registry.py` lists them.

Tensor axes: `text` (a row of the encoder), `token`, `batch` (a row of the head: one aspect),
`word`, `dim`, `head`, `step`, `node` (a point on the integration path), `label`.
"""
