"""Downloads, from a test server on loopback."""

import io
import os
import shutil
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.datasets import download
from harness.datasets.reading import read_corpora
from harness.datasets.releases import locate_corpus
from harness.errors import UserError
from harness.study.load import load_study
from tests.support.corpora import write_pmb_document
from tests.support.helpers import read_sample_sentences, run_harness, write_study, write_treebank

TAMIL_URL_PATH = "/UniversalDependencies/UD_Tamil-TTB/archive/refs/tags/r2.17.tar.gz"


class ArchiveHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        failure = self.server.failures.pop(0) if self.server.failures else None
        body = self.server.files.get(self.path, b"")
        self.send_response(503 if failure == "unavailable" else 200 if body else 404)
        if failure != "truncated without a length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-4] if failure else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "RETRY_DELAYS_SECONDS", (0, 0))
    return tmp_path / "cache"


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ArchiveHandler) as server:
        server.requested_paths, server.failures, server.files = (
            [],
            [],
            {TAMIL_URL_PATH: build_treebank_archive()},
        )
        monkeypatch.setenv("HARNESS_BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def build_treebank_archive(splits=("train", "dev", "test"), extra=()):
    files = {
        f"top/x-ud-{s}.conllu": "".join(read_sample_sentences()[i::4][:10])
        for i, s in enumerate(splits)
    }
    files |= {"top/README.md": "License: CC BY 9.9\n", "top/not-to-release/a.conllu": "?"}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
        for member in extra:
            tar.addfile(member)
    return packed.getvalue()


def load_corpora(directory, corpora, data_directory=None):
    study = load_study(str(write_study(directory, corpora=corpora)), data_directory)
    specs_and_corpora = read_corpora(study.corpus_specs, keep_subtypes=False)
    return {name: corpus for name, (_, corpus) in specs_and_corpora.items()}


def list_cached_files(cache):
    return sorted(p.name for p in cache.rglob("*") if p.is_file() and p.suffix != ".lock")


def test_fetch_downloads_once_and_prints_the_license(server, cache, tmp_path):
    assert "Licence: CC BY-NC-SA 3.0" in run_harness("fetch", "UD_Tamil-TTB", cwd=tmp_path)
    corpus = load_corpora(tmp_path, "UD_Tamil-TTB")["UD_Tamil-TTB"]
    assert corpus.splits.description == "official"
    assert server.requested_paths == [TAMIL_URL_PATH]
    assert list_cached_files(cache) == [
        "README.md",
        "x-ud-dev.conllu",
        "x-ud-test.conllu",
        "x-ud-train.conllu",
    ]
    assert load_corpora(
        tmp_path, "UD_Tamil-TTB", data_directory=cache
    )  # a copied cache serves as --data


def test_fetch_of_a_study_includes_its_auxiliary_corpora(server, tmp_path):
    study = write_study(tmp_path, corpora="[{name: sample-hindi, auxiliary: UD_Tamil-TTB}]")
    run_harness("fetch", study, cwd=tmp_path)
    assert server.requested_paths == [TAMIL_URL_PATH]


def test_uncatalogued_treebank_loads_by_name_and_release(server, tmp_path, caplog):
    path = "/UniversalDependencies/UD_Polish-PUD/archive/refs/tags/{}.tar.gz"
    server.files[path.format("r2.17")] = build_treebank_archive(["train-a", "train-b-1", "test"])
    server.files[path.format("r2.6").replace("PUD", "PDB")] = build_treebank_archive(
        ["train", "dev"]
    )
    (corpus,) = load_corpora(tmp_path, "UD_Polish-PUD").values()
    assert len(corpus.file_splits["train"]) == 20
    assert "Licence: CC BY 9.9" in caplog.text
    (corpus,) = load_corpora(tmp_path, "[{name: UD_Polish-PDB, release: r2.6, use: dev}]").values()
    assert [len(part) for part in corpus.splits[:3]] == [8, 1, 1]


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("UD_Czech-PDTC", ["train-ca", "train-wt0", "train-wt1", "train-wt2"]),
        ("UD_Norwegian-Nynorsk", ["train"]),
    ],
)
def test_treebank_with_numbered_parts_or_a_similar_name_loads(server, tmp_path, name, parts):
    path = f"/UniversalDependencies/{name}/archive/refs/tags/r2.17.tar.gz"
    server.files[path] = build_treebank_archive([*parts, "test"])
    assert len(load_corpora(tmp_path, name)[name].file_splits["train"]) == 10 * len(parts)


def test_one_pmb_archive_serves_every_language(server, tmp_path):
    data = tmp_path / "packed/pmb-4.0.0/data"
    write_pmb_document(data / "en/gold/p00/d0001", [("Rain", "CON")])
    write_pmb_document(data / "de/gold/p00/d0001", [("Regen", "CON")], language="de")
    packed = shutil.make_archive(tmp_path / "pmb", "zip", tmp_path / "packed")
    server.files["/releases/pmb-4.0.0.zip"] = (tmp_path / packed).read_bytes()
    corpora = load_corpora(tmp_path, "[PMB-English, PMB-German]")
    assert [corpus.sentences[0].words for corpus in corpora.values()] == [("Rain",), ("Regen",)]
    assert len(server.requested_paths) == 1


def test_nothing_is_downloaded_with_data_or_for_an_invalid_study(server, tmp_path):
    write_treebank(tmp_path / "data/UD_Dutch-Alpino")
    with pytest.raises(UserError, match="'UD_Tamil-TTB' is not under"):
        load_corpora(tmp_path, "[UD_Dutch-Alpino, UD_Tamil-TTB]", data_directory=tmp_path / "data")
    with pytest.raises(UserError, match="did you mean 'UD_Dutch-Alpino'"):
        load_corpora(tmp_path, "[UD_Tamil-TTB, UD_Dutch-Alpion]")
    assert not server.requested_paths


def test_status_404_is_not_retried(server, cache, tmp_path):
    with pytest.raises(UserError, match=r"UD_Klingon-ABC r2\.17 does not exist.*404"):
        load_corpora(tmp_path, "UD_Klingon-ABC")
    assert (len(server.requested_paths), list_cached_files(cache)) == (1, [])


@pytest.mark.parametrize("failure", ["truncated", "truncated without a length", "unavailable"])
def test_failed_download_leaves_no_file_and_is_retried(server, cache, tmp_path, failure):
    server.failures = [failure] * 5
    with pytest.raises(UserError, match="cannot download UD_Tamil-TTB"):
        load_corpora(tmp_path, "UD_Tamil-TTB")
    assert (len(server.requested_paths), list_cached_files(cache)) == (3, [])
    assert load_corpora(tmp_path, "UD_Tamil-TTB")
    assert len(server.requested_paths) == 6


@pytest.mark.parametrize("name", ["top/../../../../out.conllu", "{}/out.conllu", "top\\..\\..\\a"])
def test_archive_with_a_path_outside_its_directory_is_rejected(server, cache, tmp_path, name):
    server.files[TAMIL_URL_PATH] = build_treebank_archive(
        extra=[tarfile.TarInfo(name.format(tmp_path))]
    )
    with pytest.raises(UserError, match="leaves the directory"):
        load_corpora(tmp_path, "UD_Tamil-TTB")
    assert not list(tmp_path.rglob("*.conllu"))


def test_links_are_not_unpacked_and_size_is_limited(server, cache, tmp_path, monkeypatch):
    link = tarfile.TarInfo("top/link.conllu")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "study.yaml")
    server.files[TAMIL_URL_PATH] = build_treebank_archive(extra=[link])
    with monkeypatch.context() as patch, pytest.raises(UserError, match="more than 100 bytes"):
        patch.setattr(download, "MAX_UNPACKED_BYTES", 100)
        load_corpora(tmp_path, "UD_Tamil-TTB")
    load_corpora(tmp_path, "UD_Tamil-TTB")
    assert "link.conllu" not in list_cached_files(cache)


def test_concurrent_fetches_download_once(server):
    with ThreadPoolExecutor() as pool:
        list(pool.map(download.fetch_releases, [[locate_corpus("UD_Tamil-TTB", None, None)]] * 2))
    assert server.requested_paths == [TAMIL_URL_PATH]


def test_offline_error_names_the_url_and_the_archive_path(tmp_path, caplog):
    with pytest.raises(UserError) as raised:
        load_corpora(tmp_path, "[UD_Tamil-TTB, UD_Irish-IDT]")
    assert caplog.text.count("trying again") == 2  # for the first only
    assert f"Get {os.environ['HARNESS_BASE_URL']}{TAMIL_URL_PATH} and" in raised.value.mistakes[0]
    for message in raised.value.mistakes:
        (tmp_path / message.partition("save it as ")[2]).write_bytes(build_treebank_archive())
    assert len(load_corpora(tmp_path, "[UD_Tamil-TTB, UD_Irish-IDT]")) == 2


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_bar_is_drawn_only_on_a_terminal(server, monkeypatch, capsys, is_terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    download.fetch_releases([locate_corpus("UD_Tamil-TTB", None, None)])
    assert ("\N{BOX DRAWINGS HEAVY HORIZONTAL}" in capsys.readouterr().err) == is_terminal
