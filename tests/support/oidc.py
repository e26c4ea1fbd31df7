"""An OpenID provider that a test can make misbehave. PyJWT signs its tokens."""

import base64
import hashlib
import json
import secrets
import time
from functools import cache
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.handler import LoopbackServer, QuietHandler
from tests.support.server import User

CLIENT_ID, CLIENT_SECRET = "reins", "the client's secret: 7f3a+/"


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Key:
    def __init__(self, id, algorithm="RS256", bits=2048):
        self.id, self.algorithm = id, algorithm
        if algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
            point = self.private.public_key().public_numbers()
            x, y = (base64url(number.to_bytes(32, "big")) for number in (point.x, point.y))
            self.public = {"kty": "EC", "crv": "P-256", "x": x, "y": y, "kid": id}
        else:
            self.private = rsa.generate_private_key(65537, bits)
            text = jwt.algorithms.RSAAlgorithm.to_jwk(self.private.public_key())
            self.public = json.loads(text) | {"kid": id}

    def sign(self, claims):
        return jwt.encode(claims, self.private, self.algorithm, {"kid": self.id})


key = cache(Key)


class Provider:
    """`people` has each subject's claims. `sign` turns claims into an ID token. While `fault` is
    set, it is called for each request, and returns a status and a body, or None."""

    def __init__(self):
        self.people, self.codes, self.refresh_tokens, self.access_tokens = {}, {}, {}, {}
        self.keys, self.issued, self.paths = [key("first")], [], []
        self.sign, self.fault, self.gives_refresh_tokens = self.keys[0].sign, None, True
        self.http = LoopbackServer(("127.0.0.1", 0), Handler)
        self.http.provider = self
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        self.description = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
        }
        self.http.start()

    def close(self):
        self.http.close()

    def configure(self, server):
        self.server = server
        server.reins.env["OIDC_SECRET"] = CLIENT_SECRET
        self.settings = server.settings["oidc"] = {
            "issuer": self.url,
            "client_id": CLIENT_ID,
            "client_secret": {"env": "OIDC_SECRET"},
        }

    def authorize(self, subject, **claims):
        """Starts a sign-in as the page does, and returns the body that finishes it."""
        if claims or subject not in self.people:
            self.people[subject] = {"preferred_username": subject} | claims
        started = self.server.nobody.post("/v1/sign-on/start", {"page": f"{self.server.url}/"})
        self.asked = dict(parse_qsl(urlsplit(started["url"]).query))
        code = secrets.token_hex()
        self.codes[code] = subject, self.asked
        self.issued += [code, started["secret"]]
        return {"state": self.asked["state"], "secret": started["secret"], "code": code}

    def finish(self, body, status=200):
        return self.server.nobody.post("/v1/sign-on/finish", body, status)

    def sign_in(self, subject, **claims):
        made = self.finish(self.authorize(subject, **claims))
        self.issued.append(made["token"])
        return User(self.server, made["user"], made["token"])

    def refusal(self, subject, **claims):
        return self.finish(self.authorize(subject, **claims), 403)["error"]["message"]

    def tokens(self, subject, **more):
        now = int(time.time())
        claims = {"iss": self.url, "sub": subject, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        reply = {"id_token": self.sign(claims | self.people[subject] | more)}
        reply["access_token"] = secrets.token_hex()
        self.access_tokens[reply["access_token"]] = subject
        if self.gives_refresh_tokens:
            reply["refresh_token"] = secrets.token_hex()
            self.refresh_tokens[reply["refresh_token"]] = subject
        self.issued += reply.values()
        return 200, reply | {"token_type": "Bearer"}

    def redeem(self, form, authorization):
        """Codes and refresh tokens work once."""
        client = [form.get("client_id"), form.get("client_secret")]
        if authorization:
            client = [*map(unquote, base64.b64decode(authorization.split()[1]).decode().split(":"))]
        if client != [CLIENT_ID, CLIENT_SECRET]:
            return 401, {"error": "invalid_client"}
        if form["grant_type"] == "refresh_token":
            subject = self.refresh_tokens.pop(form["refresh_token"], None)
            if subject in self.people:
                return self.tokens(subject)
            return 400, {"error": "invalid_grant", "error_description": form["refresh_token"]}
        subject, asked = self.codes.pop(form["code"], (None, {}))
        challenge = base64url(hashlib.sha256(form["code_verifier"].encode()).digest())
        given = {"code_challenge": challenge, "redirect_uri": form["redirect_uri"]}
        if given.items() <= asked.items():
            return self.tokens(subject, nonce=asked["nonce"])
        return 400, {"error": "invalid_grant", "error_description": form["code"]}

    def answer(self, path, form, authorization):
        self.paths.append(path)
        if self.fault and (answer := self.fault(path)):
            return answer
        if path == "/token":
            return self.redeem(form, authorization)
        if path == "/userinfo":
            subject = self.access_tokens[authorization.split()[1]]
            return 200, {"sub": subject} | self.people.get(subject, {})
        if path == "/keys":
            return 200, {"keys": [each.public for each in self.keys]}
        return (200, self.description) if "/.well-known/" in path else (404, {})


class Handler(QuietHandler):
    def do_GET(self):
        form = self.read_body().decode()
        status, body = self.server.provider.answer(
            self.path, dict(parse_qsl(form)), self.headers.get("Authorization")
        )
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET
