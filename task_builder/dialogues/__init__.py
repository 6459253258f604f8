"""Dialogues between an instructor and a navigator.

`weblinx` reads that data set's format and `weblinx_writing` writes it, both with `markup` for its pages. `turns` cuts
a dialogue into turns and builds a model's input with a `ranking` of elements, and `metrics` scores predicted turns.
"""
