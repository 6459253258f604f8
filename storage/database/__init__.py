"""The database: its `connection`, its `tables`, and the `repositories` that hold the SQL."""
