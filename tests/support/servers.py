"""Servers on loopback for the tests of the proxy and the gateway, and a bare client."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, dict(self.headers.items()), self.body))
        page = self.server.pages.get(urlsplit(self.path).path, self.server.otherwise)
        if callable(page):
            page(self)
        else:
            self.answer(200 if page is not None else 404, page or b"")

    do_POST = do_HEAD = do_GET

    def do_CONNECT(self):
        """As a company's proxy, whose every name leads to loopback."""
        self.server.seen.append((self.command, self.path, dict(self.headers.items()), b""))
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        self.close_connection = True

    def answer(self, status, body=b"", **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        usual = {"Content_Type": "text/html", "Content_Length": len(body)}
        for name, value in (usual | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(pages=None, *, otherwise=b"hello", address="127.0.0.1", certificate=None):
    """A page is bytes, text, None for 404, or a function of the handler. `seen` lists requests."""
    server = ThreadingHTTPServer((address, 0), _Handler)
    server.pages, server.otherwise, server.seen = dict(pages or {}), otherwise, []
    server.port = server.server_address[1]
    server.host = f"{address}:{server.port}"
    server.url = f"http{'s' if certificate else ''}://{server.host}"
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


def make_certificate(folder):
    """One file, with its key: for loopback, and for the names below `test`."""
    file, names = folder / "server.pem", "IP:127.0.0.1,DNS:localhost,DNS:model.test,DNS:site.test"
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2"]
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={names}"]
    command = ["openssl", "req", "-x509", *kind, *subject, "-keyout", "-"]
    file.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return file


def only_loopback(getaddrinfo, names=None, asked=None):
    """A resolver that knows only loopback and `names`, and lists in `asked` what it was asked."""

    def resolve(name, *more, **options):
        if asked is not None:
            asked.append(name)
        address = (names or {}).get(name, name)
        if not (address.startswith("127.") or address == "localhost"):
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return getaddrinfo(address, *more, **options)

    return resolve


def exchange(port, *pieces):
    """All that a server answers to these bytes, until it closes the connection."""
    answer = b""
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        with suppress(ConnectionError):
            for piece in pieces:
                client.sendall(piece)
        while data := client.recv(65536):
            answer += data
    return answer


def status_of(answer):
    return int(answer.split()[1])
