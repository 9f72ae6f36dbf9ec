"""Certificate and proxy errors in downloads. Every server and proxy is on loopback."""

import datetime
import os
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.datasets import download
from harness.datasets.releases import locate_corpus
from harness.errors import UserError


class UnauthenticatedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(407)

    def do_CONNECT(self):
        self.send_error(407)

    def log_message(self, *_):
        pass


@contextmanager
def start_server(tls_context=None):
    with HTTPServer(("127.0.0.1", 0), UnauthenticatedHandler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def create_self_signed_context(path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(
        key.private_bytes(pem, pkcs8, serialization.NoEncryption())
        + builder.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def collect_errors():
    """Return the error message for each of two treebanks on the same host."""
    with pytest.raises(UserError) as raised:
        download.fetch_releases(
            locate_corpus(name, None, None) for name in ("UD_Tamil-TTB", "UD_Irish-IDT")
        )
    assert len(raised.value.mistakes) == 2
    return raised.value.mistakes


@pytest.fixture(autouse=True)
def no_retry_delay(monkeypatch):
    monkeypatch.setattr(download, "RETRY_DELAYS_SECONDS", (0, 0))


def test_download_error_names_an_untrusted_certificate(tmp_path, monkeypatch, caplog):
    with start_server(create_self_signed_context(tmp_path / "server.pem")) as address:
        monkeypatch.setenv("HARNESS_BASE_URL", f"https://{address}")
        for message in collect_errors():
            assert "certificate verification failed: self-signed certificate" in message
            assert "REQUESTS_CA_BUNDLE" in message
    assert caplog.text.count("trying again") == 2  # for the first treebank only


def test_download_error_names_a_failed_tls_handshake(monkeypatch):
    with start_server() as address:
        monkeypatch.setenv("HARNESS_BASE_URL", f"https://{address}")
        assert all("the TLS connection failed" in message for message in collect_errors())


@pytest.mark.parametrize(
    ("scheme", "proxy_url", "expected"),
    [
        ("https", "http://user:s3cret@{proxy}", "the proxy answers 407"),
        ("http", "http://user:s3cret@{proxy}", "the proxy answers 407"),
        ("https", "http://user:s3cret@{closed}", "cannot connect to the proxy: Connection refused"),
        ("https", "http://user:s3cret@127.0.0.1:port", "the proxy URL"),
        ("https", "http://user:s3cret#1@{proxy}", "the proxy URL"),
        ("https", "ftp://user:s3cret@{proxy}", "the proxy URL"),
    ],
)
def test_download_error_names_the_proxy_failure_without_the_password(
    monkeypatch, caplog, scheme, proxy_url, expected
):
    closed = os.environ["HARNESS_BASE_URL"].removeprefix("http://")  # refuses connections
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HARNESS_BASE_URL", f"{scheme}://{closed}")
    with start_server() as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", proxy_url.format(proxy=proxy, closed=closed))
        for message in collect_errors():
            assert expected in message
            assert "s3cret" not in message + caplog.text
