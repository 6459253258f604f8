"""Reading a person's or a script's input as a demonstration."""
