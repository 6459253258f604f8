"""Finding secrets and personal data, and publishing a site without its secrets."""
