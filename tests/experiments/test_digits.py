import gzip
import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from selective_replay import InputError
from selective_replay.experiments.digits import checked_file

CHECKSUM = hashlib.sha256(b"digits").hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "good.gz").write_bytes(gzip.compress(b"digits"))
    (tmp_path / "other.gz").write_bytes(gzip.compress(b"letters"))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"digits")[:15])
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_file_is_downloaded_once(tmp_path, mirror):
    assert checked_file(tmp_path / "cache" / "good.gz", CHECKSUM, mirror) == b"digits"
    (tmp_path / "good.gz").unlink()
    assert checked_file(tmp_path / "cache" / "good.gz", CHECKSUM, mirror) == b"digits"


@pytest.mark.parametrize(
    ("name", "cause"), [("other.gz", "checksum"), ("cut.gz", "ended"), ("absent.gz", "404")]
)
def test_a_bad_download_is_named_and_not_kept(tmp_path, mirror, name, cause):
    with pytest.raises(InputError, match=cause):
        checked_file(tmp_path / "cache" / name, CHECKSUM, mirror)
    assert not (tmp_path / "cache").exists()
