"""Choosing the recorded response for a request, or saying why there is none."""
