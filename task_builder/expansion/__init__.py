"""Repeating a demonstration on the live site with other values."""
