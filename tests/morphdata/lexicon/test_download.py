import io
import lzma
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from zipfile import ZipFile

import pytest

from morphdata.errors import InputError
from morphdata.lexicon.loading import load_lexicon
from morphdata.lexicon.unimorph.download import URL_VARIABLE

FIRST_ROW, SECOND_ROW = b"Haus\tHaus\tN;NOM;SG\n", "Haus\tHäuser\tN;NOM;PL\n".encode()
TABLE = FIRST_ROW + SECOND_ROW
LICENSE_URL = "https://creativecommons.org/licenses/by-sa/3.0/"


@pytest.fixture(autouse=True)
def server_files(monkeypatch):
    """Map a URL path to its content, an HTTP status, or content with its declared length."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            response = files.get(self.path, 404)
            if isinstance(response, int):
                self.send_error(response)
                return
            content, length = response if isinstance(response, tuple) else (response, len(response))
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(URL_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield files
        server.shutdown()


@pytest.fixture
def closed_url():
    with socket.socket() as reserved_socket:  # Bound, but not listening.
        reserved_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved_socket.getsockname()[1]}"


def create_zip_archive():
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("notes", "none")
        archive.writestr("deu", TABLE)
    return buffer.getvalue()


def test_download_is_cached_and_shows_its_license(server_files, closed_url, monkeypatch, capsys):
    server_files["/deu/master/deu"] = TABLE
    server_files["/deu/master/README.md"] = f"# deu\n\nLicense: {LICENSE_URL}\n".encode()
    index = load_lexicon("unimorph:deu", "iso-8859-1")
    assert (index.name, index.inflect("Haus", {})) == ("unimorph:deu", ["Haus", "Häuser"])
    assert f"Licence: {LICENSE_URL}" in (message := capsys.readouterr().err)
    monkeypatch.setenv(URL_VARIABLE, closed_url)
    for code in ("deu", "de", "ger"):
        assert load_lexicon(f"unimorph:{code}").digest == index.digest
        assert capsys.readouterr().err == message.replace("unimorph:deu", f"unimorph:{code}")


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("de", {"master/deu.1": FIRST_ROW.rstrip(), "master/deu.2": SECOND_ROW}),
        ("deu", {"main/deu.xz": lzma.compress(TABLE)}),
        ("deu", {"master/deu.zip": create_zip_archive()}),
        ("deu", {"master/deu": FIRST_ROW + b"Haus\tN;SG\n\n" + SECOND_ROW}),
        ("deu/deu.xz", {"master/deu": FIRST_ROW, "master/deu.xz": lzma.compress(TABLE)}),
    ],
    ids=["split", "xz", "zip", "invalid row", "named file"],
)
def test_repository_layouts(server_files, name, files, capsys):
    server_files |= {f"/deu/{path}": content for path, content in files.items()}
    assert load_lexicon(f"unimorph:{name}").inflect("Haus", {}) == ["Haus", "Häuser"]
    assert "Licence: not stated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "UniMorph has no such table"),
        ({"deu": (FIRST_ROW, len(TABLE))}, "the transfer was incomplete"),
        ({"deu.1": FIRST_ROW, "deu.2": 503}, "HTTP status 503"),
        ({"deu.xz": lzma.compress(TABLE)[:-8]}, "no valid UniMorph table"),
        ({"deu": b"<html>Sign in</html>"}, "no valid UniMorph table"),
    ],
)
def test_failed_download_leaves_no_file(server_files, cache_directory, files, message):
    server_files |= {f"/deu/master/{path}": content for path, content in files.items()}
    with pytest.raises(InputError, match=f"^unimorph:deu: .*{message}.*$"):
        load_lexicon("unimorph:deu")
    assert list(cache_directory.glob("unimorph/*")) == []


def test_offline_error_is_one_line(closed_url, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, closed_url)
    with pytest.raises(InputError, match=r"^unimorph:deu: is not cached.*\(no connection\).*$"):
        load_lexicon("unimorph:deu")


@pytest.mark.parametrize("name", ["unimorph:", "unimorph:../deu", "unimorph:deu/..", "unimorph:qq"])
def test_invalid_code_is_rejected(name):
    with pytest.raises(InputError, match="ISO 639 code"):
        load_lexicon(name)
