"""Files, on disk or on S3: blobs, users' text, and exports that are written whole or not at all."""
