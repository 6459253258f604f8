"""Asking a language model.

`client` talks to the endpoint. Through it, `prompts` asks for a browser's next action, and `error_marking` for the
errors in a report.
"""
