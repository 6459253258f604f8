"""Making a task from a demonstration and a template."""
