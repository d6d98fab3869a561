from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from nougat_ray.corpus import driver, graph, job, worker
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.store import Corpus
from nougat_ray.corpus.summary import Summary
from nougat_ray.settings import load_config
from nougat_ray.sources.sandbox import Sandbox
from nougat_ray.tables.table import query


@dataclass
class Built:
    summary: Summary
    pairs: list
    ledger: list
    read: list  # The URIs of the sources that this run gave to a worker.

    def column(self, name):
        return [row[name] for row in self.pairs]

    @property
    def reasons(self):
        return sorted(row["reason"] for row in self.ledger if row["reason"])


@pytest.fixture(scope="session")
def sandbox():
    shared = Sandbox(300)
    yield shared
    shared.close()


@pytest.fixture
def build(monkeypatch, tmp_path, sandbox):
    """The whole job, with this process as its one worker. test_command.py has it on Ray."""
    read = []

    @contextmanager
    def streamed(sources, make_task, arguments, *_):
        task = make_task(*arguments)
        read.extend(source.uri for source in sources)
        yield (list(task(source)) for source in sources)

    monkeypatch.setattr(driver, "streamed", streamed)
    monkeypatch.setattr(graph, "streamed", streamed)
    monkeypatch.setattr(job, "_connect", lambda lifetime: None)
    monkeypatch.setattr(worker, "Sandbox", lambda seconds: sandbox)

    def run(kind, *inputs, to=tmp_path / "corpus", **settings):
        read.clear()
        config = load_config(CorpusConfig, {"pixels": 300} | settings)
        summary = job.build_corpus(kind, list(map(str, inputs)), str(to), config)
        corpus = Corpus(to)
        pairs, ledger = (
            list(query("SELECT * FROM t ORDER BY doc_id, page", t=table.load()))
            for table in (corpus.pairs, corpus.ledger)
        )
        return Built(summary, pairs, ledger, list(read))

    return run
