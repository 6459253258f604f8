"""Putting our own browser in front of a replay."""
