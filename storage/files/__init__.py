"""Files, on disk or on S3.

`blobs` keeps bodies and pictures in one of the `stores`, which writes through `local` or `s3`. `atomic_export` puts an
export in place whole or not at all, by `uploading` on S3, and only over what `ownership` finds to be an export too.
`text` decodes a user's file, and `spreadsheets` writes CSV. `full_disk` names the file that found no room.
"""
