"""Signed tokens, as a login server would issue them."""

import base64
import json

SIGNATURE = "Qm7-Lp2Vb8Zk3J9x0_Tn4Wc6Yd1Hs5Ra9Ue2Xf7Gi0o"


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def signed(**claims):
    return f"{encoded({'alg': 'HS256'})}.{encoded(claims)}.{SIGNATURE}"


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
