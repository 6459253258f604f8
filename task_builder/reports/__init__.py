"""Reports about data: `data` reads it off a site, `writing` has a model describe it, `errors` has one mark its
mistakes, `agreement` counts and compares the marks, and `factgenie` exports them."""
