"""One client's pass through a replay."""
