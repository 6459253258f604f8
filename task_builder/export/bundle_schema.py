"""Prints the bundle's JSON Schema, with wobrec's own kinds of check, for `make schemas`."""

import json

from storage.bundle.layout import schemas

if __name__ == "__main__":
    # One definition a line keeps the file's changes readable.
    print(json.dumps(schemas()).replace('"$defs": {', '"$defs": {\n').replace('"object"}, ', '"object"},\n'))
