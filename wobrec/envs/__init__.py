"""What the environments share. The public classes are in the modules above this folder."""
