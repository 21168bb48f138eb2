"""MinIO and Azurite on this machine, and a proxy that puts faults before them."""

import base64
import http.client
import io
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from azure.storage.blob import ContainerClient
from minio import Minio
from programs import ROOT, assert_private_network

SERVERS = ROOT / "target" / "servers" / "bin"
BUCKET = "bucket"
# These are the keys of servers that last for one test.
USER, SECRET = "tester", "secret-of-a-test-server"
AZURE_KEY = base64.b64encode(SECRET.encode()).decode()


@contextmanager
def serving(command, environment, folder, is_ready):
    assert_private_network()
    path = {"PATH": f"{SERVERS}:{os.environ['PATH']}", "HOME": str(folder)}
    with (
        (Path(folder) / "log").open("a") as log,
        subprocess.Popen(command, env=environment | path, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while True:
                with suppress(Exception):
                    is_ready()
                    break
                assert server.poll() is None and time.monotonic() < deadline, Path(
                    log.name
                ).read_text()
                time.sleep(0.2)
            yield
        finally:
            server.kill()


class Amazon:
    scheme = "s3"

    def __init__(self, host="127.0.0.1", port=9000):
        self.host, self.port = host, port
        self.client = Minio(f"{host}:{port}", USER, SECRET, secure=False, region="us-east-1")

    def serve(self, folder):
        command = [
            SERVERS / "minio",
            "server",
            "--address",
            f"{self.host}:{self.port}",
            f"{folder}/data",
        ]
        quiet = {f"MINIO_{name}": "off" for name in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
        keys = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET}
        return serving(command, quiet | keys, folder, lambda: self.client.make_bucket(BUCKET))

    def environment(self, port=None, secret=SECRET):
        return {
            "AWS_ENDPOINT_URL": f"http://{self.host}:{port or self.port}",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": secret,
        }

    def put(self, key, data):
        self.client.put_object(BUCKET, key, io.BytesIO(data), len(data))

    def get(self, key):
        return self.client.get_object(BUCKET, key).read()


class Azure:
    scheme, port = "az", 10000

    def __init__(self):
        self.client = ContainerClient.from_connection_string(
            self.connection(), BUCKET, retry_total=0
        )

    def connection(self, port=None, secret=SECRET):
        key = base64.b64encode(secret.encode()).decode()
        endpoint = f"http://127.0.0.1:{port or self.port}/{USER}"
        return f"DefaultEndpointsProtocol=http;AccountName={USER};AccountKey={key};BlobEndpoint={endpoint}"

    def serve(self, folder):
        command = [SERVERS / "azurite-blob", "--blobHost=127.0.0.1", f"--blobPort={self.port}"]
        command += [
            "--inMemoryPersistence",
            "--disableTelemetry",
            "--skipApiVersionCheck",
            "--silent",
        ]
        accounts = {"AZURITE_ACCOUNTS": f"{USER}:{AZURE_KEY}"}
        return serving(command, accounts, folder, self.client.create_container)

    def environment(self, port=None, secret=SECRET):
        return {"AZURE_STORAGE_CONNECTION_STRING": self.connection(port, secret)}

    def put(self, key, data):
        self.client.upload_blob(key, data, overwrite=True)

    def get(self, key):
        return self.client.download_blob(key).readall()


@contextmanager
def proxy(port, fault=lambda method, path, number: None):
    """Yields its own port, and each request's method, path and bytes of answer.

    `fault` gives "busy", "stall", "cut", "unanswered" or None for a request, by its number.
    """
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(entry := [self.command, self.path, 0])
            kind = fault(self.command, self.path, len(seen))
            self.close_connection = kind is not None
            if kind == "busy":
                return self.send_error(503)
            if kind == "stall":
                return self.rfile.read()
            upstream = http.client.HTTPConnection("127.0.0.1", port)
            upstream.request(self.command, self.path, body or None, dict(self.headers))
            answer = upstream.getresponse()
            data, headers = answer.read(), dict(answer.getheaders())
            entry[2] = len(data)
            upstream.close()
            if kind != "unanswered":
                self.send_response_only(answer.status)
                if headers.pop("Transfer-Encoding", None):
                    headers["Content-Length"] = str(len(data))
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(data[: len(data) // 2] if kind == "cut" else data)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1], seen
        finally:
            server.shutdown()
