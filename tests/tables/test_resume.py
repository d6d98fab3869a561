from dataclasses import replace

from nougat_ray.records import Document, Source, Work
from nougat_ray.tables import plan_work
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


def test_a_changed_source_resumes_from_its_staged_pages(output):
    old, new = book("a"), book("a", 3, "v2")
    write(output, *all_pages(old))
    write(output, page(new, 2))
    assert plan(output, new) == {"a": {2}}
    assert plan(output, unopened("a", version="")) == {"a": set()}
    assert select(output.documents, "fingerprint") == [("v1",)]
    write(output, page(new, 1), page(new, 3))
    assert select(output.pages, "fingerprint") == [("v2",)] * 3
    assert select(output.staged, "page") == []

    write(output, page(book("a", 2, "v3"), 1))
    assert plan(output, book("a", 2, "v4")) == {"a": set()}
    assert select(output.staged, "page") == []


def test_a_plan_for_no_run_writes_nothing(output):
    write(output, *all_pages(book("a")), *all_pages(book("b")), *all_pages(book("c")))
    write(output, page(book("b", 2, "v2"), 1), page(book("c", 2, "v2"), 1))
    output.documents.load().delete("doc_id = 'a'")
    moved = replace(book("a").source, uri="/moved")
    sources = [moved, book("b", 2, "v2").source, book("c", 2, "v3").source]
    before = [table.load().version() for table in output.tables]
    expected = [Work(sources[1], frozenset({1})), Work(sources[2])]
    assert plan_work(output, sources, run_id="") == expected
    assert [table.load().version() for table in output.tables] == before
    assert plan_work(output, sources, "run") == expected
