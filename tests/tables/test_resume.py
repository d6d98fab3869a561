import random
from dataclasses import replace

import pytest

from nougat_ray.records import Document, Source, Work
from nougat_ray.tables import Output, ResultWriter, log, plan_work
from tests.tables.books import all_pages, book, page, select, unopened, write


def plan(output, *documents, retry_failed=False):
    work = plan_work(output, [document.source for document in documents], "plan", retry_failed)
    return {item.source.doc_id: set(item.done_pages) for item in work}


def test_what_is_held_is_skipped(output):
    done, half, new = book("done"), book("half"), book("new")
    write(output, *all_pages(done), page(half, 2))
    assert plan(output, done, half, new) == {"half": {2}, "new": set()}
    changed = book("done", version="v2"), book("half", version="v2")
    assert plan(output, *changed) == {"done": set(), "half": set()}


def test_failures_are_tried_again_on_request_or_on_change(output):
    bad, gone, torn = unopened("bad"), unopened("gone", version=""), book("torn")
    write(output, bad, gone, page(torn, 1), page(torn, 2, "failed"))
    assert plan(output, bad, gone, torn) == {"gone": set()}
    assert plan(output, book("bad", version="v2")) == {"bad": set()}
    assert plan(output, bad, torn, retry_failed=True) == {"bad": set(), "torn": {1}}


def test_complete_pages_are_assembled_first(output):
    write(output, *all_pages(book("a")), *all_pages(book("unlisted", 1)))
    output.documents.load().delete()
    assert plan(output, book("a")) == {}
    assert select(output.documents, "markdown") == [("a v1 p1.\n\na v1 p2.",), ("unlisted v1 p1.",)]


def test_colliding_names_gain_the_id_and_held_names_stay(output):
    write(output, page(book("1", 1, name="held.pdf"), 1), page(book("2", name="half.pdf"), 1))
    write(output, unopened("typo", version=""))
    names = ["held.pdf", "half.pdf", "HELD.pdf", "half.PDF", "v/é.pdf", "v/e\u0301.tif", "typo.pdf"]
    sources = [book(str(n), version="v2", name=name).source for n, name in enumerate(names, 1)]
    assert [work.source.name for work in plan_work(output, sources, "run")] == [
        "held.pdf",
        "half.pdf",
        "HELD-3.pdf",
        "half-4.PDF",
        "v/é-5.pdf",
        "v/e\u0301-6.tif",
        "typo.pdf",
    ]


def test_a_folder_that_is_back_loses_its_failed_row(output):
    folders = [Source(name, f"/in/{name}", name, "", "no such folder") for name in ("vol", "vol1")]
    write(output, *map(Document, folders))
    assert plan_work(output, [book("vol1").source], "run") == [Work(book("vol1").source)]
    assert select(output.documents, "name, error") == [("vol", "no such folder")]


class Killed(BaseException):
    pass


def results_for(work, library):
    document, statuses = library[work.source.doc_id]
    document = replace(document, source=work.source)
    if document.error:
        return [document]
    return [page(document, n, s) for n, s in enumerate(statuses, 1) if n not in work.done_pages]


def random_library(rng):
    library = {}
    for doc_id in "abcde":
        statuses = rng.choices(["ok", "ok", "blank", "suspect", "failed"], k=rng.randrange(5))
        version = f"v-{'-'.join(statuses)}"
        opened = book(doc_id, len(statuses), version)
        library[doc_id] = (opened if statuses else unopened(doc_id), statuses)
    return library


def convert(location, library, rng=None):
    """One run. With `rng`, as two jobs that get results in any order, some of them twice."""
    sources = [document.source for document, _ in library.values()]
    work = plan_work(Output(location), sources, "run")
    results = [result for item in work for result in results_for(item, library)]
    writers = [ResultWriter(Output(location), "run") for _ in range(2 if rng else 1)]
    deliveries = [(writer, result) for writer in writers for result in results]
    if rng:
        deliveries = [*deliveries, *rng.sample(deliveries, len(results) // 2)]
        rng.shuffle(deliveries)
    for writer, result in deliveries:
        writer.add(result)
        if rng and rng.random() < 0.3:
            writer.commit()
    for writer in writers:
        writer.commit()


def contents(output):
    return [
        select(t, ", ".join(sorted(set(t.schema.names) - {"run_id", "converted_at"})))
        for t in (output.documents, output.pages)
    ]


def assert_rows_match_their_pages(output):
    pages = select(output.pages, "doc_id, fingerprint, page")
    assert len({row[:2] for row in pages}) == len({row[0] for row in pages})
    for doc_id, version, count in select(output.documents, "doc_id, fingerprint, page_count"):
        expected = [(doc_id, version, number + 1) for number in range(count)]
        assert [row for row in pages if row[0] == doc_id] == expected or not count


@pytest.mark.parametrize("seed", range(3))
def test_disturbed_runs_end_in_the_same_tables(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    calm, disturbed = Output(tmp_path / "calm"), Output(tmp_path / "disturbed")
    calm.create()
    disturbed.create()
    commit = log.commit

    def commit_and_maybe_die(*args, **kwargs):
        commit(*args, **kwargs)
        if rng.random() < 0.3:
            raise Killed

    for library in (random_library(rng), random_library(rng)):
        convert(calm.location, library)
        with monkeypatch.context() as patch:
            patch.setattr(log, "commit", commit_and_maybe_die)
            while True:
                try:
                    convert(disturbed.location, library, rng)
                    break
                except Killed:
                    assert_rows_match_their_pages(disturbed)
        assert contents(disturbed) == contents(calm)
        assert len(contents(calm)[0]) == len(library)
