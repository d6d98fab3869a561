"""Whole runs over a made-up library, and what must hold of their tables."""

import random
import sys
from dataclasses import replace

from nougat_ray.tables import Output, ResultWriter, Run, compaction, plan_work, record_run
from tests.tables.books import book, page, select, unopened


def random_library(rng, doc_ids="abcde"):
    library = {}
    for doc_id in doc_ids:
        statuses = rng.choices(["ok", "ok", "blank", "suspect", "failed"], k=rng.randrange(5))
        version = f"v-{'-'.join(statuses)}"
        opened = book(doc_id, len(statuses), version)
        library[doc_id] = (opened if statuses else unopened(doc_id), statuses)
    return library


def results_for(work, library):
    document, statuses = library[work.source.doc_id]
    document = replace(document, source=work.source)
    if document.error:
        return [document]
    return [page(document, n, s) for n, s in enumerate(statuses, 1) if n not in work.done_pages]


def convert(location, library, rng=None, jobs=1, redo=(), commit=ResultWriter.commit):
    """With `rng`, each job gets the results in any order, some of them twice."""
    sources = [document.source for document, _ in library.values()]
    writers = [ResultWriter(Output(location), "run") for _ in range(jobs)]
    deliveries = [
        (writer, result)
        for writer in writers
        for work in plan_work(writer.output, sources, "run", redo=redo)
        for result in results_for(work, library)
    ]
    if rng:
        deliveries += rng.sample(deliveries, len(deliveries) // 4)
        rng.shuffle(deliveries)
    for writer, result in deliveries:
        writer.add(result)
        if rng and rng.random() < 0.3:
            commit(writer)
    for writer in writers:
        commit(writer)


def finish(location):
    record_run(Output(location), Run("run", state="finished"))


def contents(output):
    return [
        select(t, ", ".join(sorted(set(t.schema.names) - {"run_id", "converted_at"})))
        for t in (output.documents, output.pages, output.staged)
    ]


def assert_rows_match_their_pages(output):
    pages = select(output.pages, "doc_id, page, fingerprint, markdown")
    assert len({row[:2] for row in pages}) == len(pages)
    assert len({row[::2] for row in pages}) == len({row[0] for row in pages})
    documents = select(output.documents, "doc_id, fingerprint, page_count, markdown")
    assert len({row[0] for row in documents}) == len(documents)
    for doc_id, version, count, markdown in documents:
        own = [row for row in pages if row[0] == doc_id]
        if count:
            assert [row[1:3] for row in own] == [(number + 1, version) for number in range(count)]
            assert markdown == "\n\n".join(row[3] for row in own if row[3])


def shared_library():
    return random_library(random.Random(0), "abcdef")


if __name__ == "__main__":
    compaction._FAN_IN = 2
    print("ready", flush=True)
    sys.stdin.read()
    Output(sys.argv[1]).create()
    convert(sys.argv[1], shared_library(), random.Random(sys.argv[2]))
    finish(sys.argv[1])
