"""JSON Web Tokens: a header, claims and a signature, each in base64, with dots between them."""

import re

# The header and the claims are JSON objects, which in base64 start with "ey" or "ew".
SIGNED_TOKEN = re.compile(
    r"e[wy][\w-]{8,2000}+={0,2}\.(?P<claims>e[wy][\w-]++={0,2})\.(?P<signature>[\w-]{16,}+)", re.ASCII
)
