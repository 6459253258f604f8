"""The Django app whose admin is served."""
