"""Writing verified tasks as a bundle, or in another format."""
