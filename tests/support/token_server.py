"""A loopback HTTPS proxy that plays the providers' token endpoints, and forwards nothing."""

import base64
import json
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

NAMES = ("platform.claude.com", "console.anthropic.com", "api.anthropic.com")
SCOPES = ["user:inference", "user:profile"]


def jwt(expires, mark):
    account = {
        "chatgpt_account_id": "account",
        "chatgpt_user_id": "user",
        "chatgpt_plan_type": "plus",
    }
    claims = {"exp": int(expires), "mark": mark, "https://api.openai.com/auth": account}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims)] + [b"unsigned"]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as secure:
            Handler(secure, self.client_address, self.server)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        if not self.path.endswith("/oauth/token"):
            return self.answer(404, {})
        # A refresh token works once, as the real ones do.
        with self.server.lock:
            good = f"dummy-refresh-{self.server.refreshes}" in body
            self.server.refreshes += good
            self.server.reuses += not good
            number = self.server.refreshes
        if not good:
            error = (
                "invalid_grant"
                if "claude" in self.headers["Host"]
                else {"code": "refresh_token_reused"}
            )
            return self.answer(400 if isinstance(error, str) else 401, {"error": error})
        time.sleep(self.server.delay)
        token = jwt(time.time() + 36000, f"access-{number}")
        self.server.access_token = token
        tokens = {
            "access_token": token,
            "id_token": token,
            "expires_in": 36000,
            "token_type": "Bearer",
            "scope": " ".join(SCOPES),
        }
        return self.answer(200, {**tokens, "refresh_token": f"dummy-refresh-{number}"})

    def do_GET(self):
        self.answer(404, {})

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def token_server(folder, delay=0):
    """Yields the server: `env` sends a CLI to it; `refreshes` counts the good ones."""
    certificate, key = folder / "token-server.pem", folder / "token-server.key"
    names = ",".join(f"DNS:{name}" for name in NAMES)
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "2",
        "-subj",
        "/CN=test",
    ]
    subprocess.run(
        [*request, "-addext", f"subjectAltName={names}", "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        server.refreshes, server.delay, server.lock = 0, delay, threading.Lock()
        server.reuses = 0
        server.certificate = certificate
        url = f"http://127.0.0.1:{server.server_address[1]}"
        server.env = {
            "HTTPS_PROXY": url,
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(certificate),
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{url}/oauth/token",
        }
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def log_in(cli, *, expires):
    """Write a dummy login into this test's HOME, and return its file."""
    token = jwt(expires, "access-0")
    if cli == "claude":
        path = Path.home() / ".claude/.credentials.json"
        tokens = {"accessToken": token, "refreshToken": "dummy-refresh-0", "scopes": SCOPES}
        content = {"claudeAiOauth": {**tokens, "expiresAt": int(expires * 1000)}}
    else:
        path = Path.home() / ".codex/auth.json"
        tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy-refresh-0"}
        content = {
            "auth_mode": "chatgpt",
            "tokens": {**tokens, "account_id": "account"},
            "last_refresh": "2026-01-01T00:00:00Z",
        }
    path.parent.mkdir()
    path.write_text(json.dumps({**content, "other": "not-the-login"}))
    return path
