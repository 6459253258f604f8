"""Dialogues: `prompter` plays the instructor in an episode, `weblinx` reads and writes that format, `turns` builds a
model's input with a `ranking` of elements, and `metrics` scores predicted turns."""
