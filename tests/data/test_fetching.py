import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from retinabook.data.catalogue import CATALOGUE, Download, locate
from retinabook.data.fetching import fetch
from retinabook.errors import RetinabookError


def zipped(name="CellData/scan.jpeg"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), b"pixels")
    return file.getvalue()


@pytest.fixture
def host(monkeypatch):
    """A server on loopback, to which every address in the catalogue is redirected."""
    state = SimpleNamespace(files={"/a.zip": zipped(), "/b.csv": b"table"}, asked=[], short=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            content = state.files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content) + state.short))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, entry in CATALOGUE.items():
            checked = entry.downloads[0].checksum is not None
            downloads = tuple(
                Download(
                    path[1:],
                    state.address + path,
                    f"md5:{hashlib.md5(content).hexdigest()}" if checked else None,
                )
                for path, content in state.files.items()
            )
            monkeypatch.setitem(CATALOGUE, name, replace(entry, downloads=downloads))
        yield state
        server.shutdown()


@pytest.mark.parametrize("name", list(CATALOGUE))
def test_terms_come_first_and_nothing_is_downloaded_twice(host, tmp_path, name):
    said = []
    folder = fetch(name, tmp_path, say=lambda text: said.append((text, len(host.asked))))
    assert CATALOGUE[name].licence in said[0][0] and CATALOGUE[name].size in said[0][0] and said[0][1] == 0
    assert (folder / "CellData/scan.jpeg").read_bytes() == b"pixels" and (folder / "b.csv").exists()
    assert fetch(name, tmp_path) == folder == locate(name, tmp_path) == tmp_path / name
    assert host.asked == ["/a.zip", "/b.csv"]
    assert not list(tmp_path.rglob("*.zip"))


def test_a_wrong_checksum_leaves_nothing(host, tmp_path):
    host.files["/a.zip"] = zipped("other")
    with pytest.raises(RetinabookError, match="published checksum"):
        fetch("kermany", tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_failure_does_not_repeat_the_files_that_arrived(host, tmp_path):
    table = host.files.pop("/b.csv")
    with pytest.raises(RetinabookError, match="404"):
        fetch("octdl", tmp_path)
    assert not (tmp_path / "octdl").exists()
    host.files["/b.csv"] = table
    fetch("octdl", tmp_path)
    assert host.asked == ["/a.zip", "/b.csv", "/b.csv"]


def test_a_broken_connection_is_named(host, tmp_path):
    host.short = 100
    with pytest.raises(RetinabookError, match="broke off"):
        fetch("csdi", tmp_path)
    assert not (tmp_path / "csdi").exists()


def test_a_login_page_is_not_kept_as_the_archive(host, tmp_path):
    host.files["/a.zip"] = b"<html>Sign in</html>"
    with pytest.raises(RetinabookError, match="no archive"):
        fetch("odir5k", tmp_path)
    host.files["/a.zip"] = zipped()
    assert (fetch("odir5k", tmp_path) / "CellData").is_dir()


def test_a_mirror_is_used_in_place_of_the_host(host, tmp_path):
    host.files |= {f"/copy{path}": content for path, content in host.files.items()}
    fetch("octdl", tmp_path, mirror=f"{host.address}/copy/")
    assert host.asked == ["/copy/a.zip", "/copy/b.csv"]


def test_v2_stands_in_for_reading_but_does_not_stop_v3(host, tmp_path):
    (tmp_path / "OCT2017 /train").mkdir(parents=True)
    assert locate("kermany", tmp_path) == fetch("kermany-v2", tmp_path) == tmp_path / "OCT2017 "
    assert fetch("kermany", tmp_path) == locate("kermany", tmp_path) == tmp_path / "kermany"


def test_phantoms_do_not_pass_for_the_real_set(host, tmp_path):
    (tmp_path / "csdi").mkdir()
    (tmp_path / "csdi/PHANTOMS.txt").touch()
    with pytest.raises(RetinabookError, match="synthetic"):
        fetch("csdi", tmp_path)
