"""Asking a language model.

`client` is the way in. It sends through `endpoint`, words each request in the model's `dialect`, and reads the answer
with `replies`. Through it, `prompts` asks for a browser's next action, and `error_marking` for the errors in a report.
"""
