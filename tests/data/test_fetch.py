import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from aspectune.data.public_sets import DATA_SETS, DataSet
from aspectune.data.read import read_labelled

FILES = {"A/raw/train.xml": b"train" * 50_000, "dev.xml": b"dev"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder of a loopback server that stands in for MAMS's."""
    (tmp_path / "served/A/raw").mkdir(parents=True)
    for name, content in FILES.items():
        (tmp_path / "served" / name).write_bytes(content)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setitem(DATA_SETS, "mams", DataSet("The terms.", f"http://127.0.0.1:{server.server_port}", hashes))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "served"
    server.shutdown()
    server.server_close()


def held(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_arrive_with_their_terms_and_only_once(served, cli, tmp_path):
    code, out, err = cli("fetch", "mams")
    assert (code, out.split(), "The terms." in err) == (0, ["data/mams/A/train.xml", "data/mams/dev.xml"], True)
    assert held(tmp_path / "data") == held(served)
    assert "GET" not in cli("fetch", "mams")[2]


@pytest.mark.parametrize(
    ("damage", "message"), [(lambda p: p.write_text("x"), "SHA-256"), (lambda p: p.unlink(), "404")]
)
def test_a_wrong_file_is_not_kept_and_the_others_are(served, cli, tmp_path, damage, message):
    damage(served / "A/raw/train.xml")
    code, _, err = cli("fetch", "mams")
    assert (code, message in err, held(tmp_path / "data")) == (1, True, {"dev.xml": b"dev"})


def test_a_file_of_the_users_is_never_overwritten(served, cli, tmp_path):
    (tmp_path / "dev.xml").write_text("mine")
    assert (cli("fetch", "mams", "--out=.")[0], (tmp_path / "dev.xml").read_text()) == (2, "mine")


@pytest.mark.parametrize(("flags", "language", "count"), [([], "en", 15), (["--language", "DE"], "de", 14)])
def test_m_absa_arrives_with_a_folder_for_each_domain(served, public_data, cli, tmp_path, flags, language, count):
    for folder in (public_data / "m-absa").iterdir():
        shutil.copytree(folder, served.joinpath(*folder.name.split("-")))
    code, out, err = cli("fetch", "m-absa", *flags, "--mirror", DATA_SETS["mams"].url)
    assert (code, len(out.split()), "states no licence" in err) == (0, count, True)
    assert f"data/m-absa/phone-{language}/test.txt" in out.split()
    assert sum(len(read_labelled(tmp_path / file).documents) for file in out.split()) > 10_000


@pytest.mark.parametrize(("name", "message"), [("m-absa", "known for en and de only"), ("mams", "one language")])
def test_a_language_without_hashes_is_refused(cli, name, message):
    code, _, err = cli("fetch", name, "--language", "fr")
    assert (code, message in err) == (2, True)
