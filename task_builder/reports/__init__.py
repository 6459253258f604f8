"""Reports: short texts about a site's data, and the errors in them.

`data` reads the data off a site, and `writing` has a model describe it. `batches` writes or marks many reports, the
latter with `models.error_marking`. `agreement` counts and compares the marks, and `factgenie` exports them.
"""
