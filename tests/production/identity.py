"""An OpenID Connect provider on loopback, and the other half of an authenticator app."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode
from wsgiref.simple_server import WSGIRequestHandler, make_server

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

CLIENT = {"client_id": "ops-portal", "client_secret": "the-portals-own-secret"}
ROLES = {"support": ["helpdesk"], "ops": ["food-ops"], "approver": ["leads", "cfo"]}


def one_time_code(secret, periods_ahead=0):
    app = TOTP(base64.b32decode(secret), 6, SHA1(), 30)
    return app.generate(time.time() + 30 * periods_ahead).decode()


class IdentityProvider:
    """Signs in whoever `claims` describes, by the code flow with PKCE."""

    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)
        self.challenges, self.tokens = {}, set()
        self.reset()

    def reset(self):
        self.claims = {"sub": "u-1", "preferred_username": "agent", "groups": ["food-ops"]}
        self.id_token_only, self.is_down = {}, False

    @property
    def settings(self):
        return {"issuer": self.url, **CLIENT, "roles": ROLES}

    def __call__(self, environ, respond):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)).decode()
        params = dict(parse_qsl(body or environ["QUERY_STRING"]))
        status, headers, reply = self.answer(environ["PATH_INFO"], params, environ)
        respond(f"{status} -", [("Content-Type", "application/json"), *headers])
        return [json.dumps(reply).encode()]

    def answer(self, path, params, environ):
        if self.is_down:
            return 503, [], {}
        if path == "/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{self.url}/{name}"
                for name in ("authorization", "token", "userinfo")
            }
            return 200, [], {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}
        if path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return 200, [], {"keys": [key | {"kid": "1"}]}
        if path == "/authorization":
            code = secrets.token_hex()
            self.challenges[code] = params["code_challenge"]
            back = urlencode({"code": code, "state": params["state"]})
            return 302, [("Location", f"{params['redirect_uri']}?{back}")], {}
        if path == "/token":
            digest = hashlib.sha256(params["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            if (
                CLIENT.items() <= params.items()
                and self.challenges.pop(params["code"]) == challenge
            ):
                return 200, [], self.issue_tokens()
        if path == "/userinfo" and environ["HTTP_AUTHORIZATION"].split()[-1] in self.tokens:
            return 200, [], self.claims
        return 400, [], {"error": "invalid_request"}

    def issue_tokens(self):
        self.tokens.add(access_token := secrets.token_hex())
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT["client_id"], "iat": now, "exp": now + 60}
        claims |= {"sub": self.claims["sub"], **self.id_token_only}
        id_token = jwt.encode(claims, self.key, "RS256", {"kid": "1"})
        return {"access_token": access_token, "token_type": "Bearer", "id_token": id_token}


class Quiet(WSGIRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def identity_provider():
    provider = IdentityProvider()
    with make_server("127.0.0.1", 0, provider, handler_class=Quiet) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield provider
        server.shutdown()
