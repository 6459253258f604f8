"""Asking a language model: the client, the prompts for acting, and the marking of errors."""
