"""Every address here is a server that the test itself starts on loopback."""

import gzip
import hashlib
import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import netrep, plan_of, read_metrics, rules_run

from netrep.datasets import download
from netrep.errors import NetrepError

DATA = random.Random(0).randbytes(1 << 19)
SHA = hashlib.sha256(DATA).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers.get("Range")
        server.asked.append(asked)
        if unquote(self.path) not in server.files:
            return self.send_error(404)
        start = int(asked[6:-1]) if asked and server.resumes else 0
        body = server.files[unquote(self.path)][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.breaks_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.resumes, server.breaks_after = (
            {"/f": DATA},
            [],
            True,
            None,
        )
        server.waits = []
        monkeypatch.setattr(download, "sleep", server.waits.append)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def fetch(server, path="/f", checksum=SHA, gunzip=False):
    download.download(Path("data/f"), server.url + path, checksum, gunzip)
    return Path("data/f").read_bytes()


def test_a_download_that_keeps_breaking_resumes_within_a_run_and_across_runs(here, server):
    server.breaks_after = 1 << 16
    with pytest.raises(NetrepError, match="run again to resume"):
        fetch(server)
    assert not Path("data/f").exists()
    assert fetch(server) == DATA
    assert server.asked == [None, *(f"bytes={n << 16}-" for n in range(1, 8))]
    assert 0 == server.waits[0] < server.waits[1] < server.waits[2] < server.waits[3]


def test_a_server_that_cannot_resume_starts_again(here, server):
    Path("data").mkdir()
    Path("data/f.part").write_bytes(DATA[:100])
    server.resumes = False
    assert fetch(server) == DATA


def test_contents_are_checked_where_the_wrapper_may_differ(here, server):
    server.files["/f"] = gzip.compress(DATA)
    assert fetch(server, gunzip=True) == DATA


def test_wrong_bytes_are_set_aside_but_a_file_placed_by_hand_is_never_refused(here, server):
    with pytest.raises(NetrepError, match=r"if you trust data/f.unverified, rename it to f"):
        fetch(server, checksum="0")
    Path("data/f.unverified").rename("data/f")
    assert (fetch(server, checksum="0"), len(server.asked)) == (DATA, 1)


def test_a_dead_link_says_where_to_put_the_file(here, server):
    with pytest.raises(NetrepError, match=r"HTTP 404.*save it as data/f"):
        fetch(server, "/gone")
    assert len(server.asked) == 1


def test_the_shipped_grid_lists_every_file_to_fetch_by_hand_before_any_job(here, server):
    result = netrep(here, "run", config={"mirror": server.url})
    assert result.returncode == 1
    assert result.stderr.count("data/iscx2012/Testbed") == 12
    assert result.stderr.count("data/unsw-nb15/UNSW_NB15_") == 2
    assert "https://www.unb.ca/cic/datasets/ids.html" in result.stderr
    assert result.stderr.endswith("netrep run nsl-kdd kdd99 cse-cic-ids2018\n")
    assert not server.asked
    assert not (here / "results").exists()


def test_the_shipped_grid_has_300_models_from_files_packed_or_not(here):
    from netrep.config.schema import load_config

    for name in "iscx2012", "unsw-nb15":
        dataset = load_config({}).datasets[name]
        for number, pattern in enumerate(dataset.files + dataset.test.get("test", [])):
            path = Path(pattern.format(data_dir="data") + ["", ".gz", ".zip"][number % 3])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("only planned")
    plan, study = plan_of({})
    assert len(set(study.models)) == 5 * 5 * 12
    assert sum("/tables/" in folder for folder in plan.jobs) == 12 + 3 + 2 + 10 + 2


def test_a_run_downloads_what_it_lacks_once_and_never_deletes_it(here, server, real_data):
    server.files = {f"/nsl-kdd/{p.name}": p.read_bytes() for p in real_data("nsl-kdd").iterdir()}
    study = {
        "datasets": "nsl-kdd",
        "representations": "handcrafted",
        "classifiers": "random-forest",
    }
    config = {"mirror": server.url, "studies": {"s": study}}
    result = netrep(here, "run", config=config)
    assert result.returncode == 0, result.stderr
    assert [row["n_test"] for row in read_metrics(here, "s")] == ["22544", "11850"]
    assert "Nothing to be done" in netrep(here, "run", config=config).stderr

    forced = netrep(here, "run", "--forceall", "--until", "read", config=config)
    assert rules_run(forced) == {"read": 3}
    assert (len(server.asked), len(list(here.glob("data/nsl-kdd/*.txt")))) == (3, 3)
    shutil.rmtree(here / "results")
    assert "download" not in netrep(here, "run", "--dry-run", config=config).stdout
    shutil.rmtree(here / "data")
    assert "download" in netrep(here, "run", "--dry-run", config=config).stdout
