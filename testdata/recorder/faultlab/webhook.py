"""An admission webhook that admits everything, with a certificate that expires when told."""
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .util import utc

# `openssl ca` is the only command of OpenSSL 3.0 that takes an expiry to the second.
AUTHORITY = """[ca]
default_ca = lab
[lab]
database = issued
new_certs_dir = .
rand_serial = yes
default_md = sha256
copy_extensions = copy
policy = any_name
[any_name]
commonName = supplied
"""


class Admit(BaseHTTPRequestHandler):
    """HTTP/1.0 closes each connection, so the API server checks the certificate on every call."""

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_: object) -> None:
        pass


def serve(pki: Path, port: int, expires: float) -> None:
    """Listen on the lab's own loopback interface until the recording ends."""
    (pki / "authority.cnf").write_text(AUTHORITY)
    (pki / "issued").touch()
    start, end = (f"{utc(at):%Y%m%d%H%M%SZ}" for at in (time.time() - 86400, expires))
    for args in (["req", "-new", "-key", "server.key", "-subj", "/CN=webhook", "-addext", "subjectAltName=IP:127.0.0.1",
                  "-out", "webhook.csr"],
                 ["ca", "-batch", "-config", "authority.cnf", "-cert", "ca.crt", "-keyfile", "ca.key", "-notext",
                  "-startdate", start, "-enddate", end, "-in", "webhook.csr", "-out", "webhook.crt"]):
        subprocess.run(["openssl", *args], cwd=pki, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "webhook.crt", pki / "server.key")
    server = ThreadingHTTPServer(("127.0.0.1", port), Admit)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
