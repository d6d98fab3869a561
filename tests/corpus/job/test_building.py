"""Resuming, replacing and removing duplicates, which are the same for every kind."""

import shutil
from itertools import permutations

import pytest
from deltalake import DeltaTable

from nougat_ray import storage
from nougat_ray.corpus import graph, store
from nougat_ray.corpus.splits import split_of
from nougat_ray.corpus.worker import Worker
from nougat_ray.errors import RunError, UnreadableError, UsageError
from tests.corpus.job.inputs import prose, save, scanned
from tests.sources.inputs import tarred


def id_in(split):
    return next(name for n in range(1000) if split_of(name := f"klpb{n:04}") == split)


def test_splits_are_fixed_and_in_their_shares():
    splits = [split_of(f"PMC{number}") for number in range(4000)]
    assert 160 < splits.count("test") < 240 and 160 < splits.count("validation") < 240
    assert (id_in("test"), id_in("validation")) == ("klpb0026", "klpb0018")


def test_a_second_run_reads_only_what_changed_and_replaces_its_rows(build, location):
    files = scanned("klpb0001", prose(1), prose(2)) | scanned("klpb0002", prose(3))
    inputs = save(f"{location}/in", files | {"klpb0003.pdf": b"%PDF-", "klpb0003.json": b"{"})
    first = build("idl", inputs, to=f"{location}/corpus")
    assert first.column("markup") == [prose(1), prose(2), prose(3)]
    assert first.reasons == ["unreadable"] and "Pages seen  3" in str(first.summary)

    again = build("idl", inputs, to=f"{location}/corpus")
    assert (again.read, again.pairs, again.ledger) == ([], first.pairs, first.ledger)

    save(inputs, scanned("klpb0001", prose(4)))
    changed = build("idl", inputs, to=f"{location}/corpus")
    assert changed.read == [f"{inputs}/klpb0001.pdf"]
    assert changed.column("markup") == [prose(4), prose(3)]


def test_a_setting_that_changes_the_rows_builds_them_again(build, tmp_path):
    inputs = save(tmp_path / "in", scanned("memo", prose(1)))
    assert build("idl", inputs).column("height") == [300]
    assert build("idl", inputs, pixels=200).column("height") == [200]
    assert build("idl", inputs, pixels=200, min_confidence=1).pairs == []


def test_a_stop_between_pairs_and_ledger_leaves_no_duplicate(build, tmp_path, monkeypatch):
    inputs = save(tmp_path / "in", scanned("klpb0001", *map(prose, range(18))))
    write = store.Corpus.write

    def stop(corpus, results):
        write(corpus, [result for result in results if isinstance(result, store.Chunk)])

    with monkeypatch.context() as patch:
        patch.setattr(store.Corpus, "write", stop)
        patch.setattr("nougat_ray.corpus.job.settle", lambda corpus: [])
        assert len(build("idl", inputs).pairs) == 18
    save(inputs, scanned("klpb0001", *map(prose, range(3))))
    assert build("idl", inputs).column("page") == [1, 2, 3]


def test_the_same_duplicate_is_kept_in_any_order_and_never_in_a_test_split(build, tmp_path):
    names = [id_in("test"), id_in("train"), id_in("validation")]
    for own, name in enumerate(names):
        save(tmp_path / name, scanned(name, prose("shared"), prose(own)))
    outcomes = set()
    for number, order in enumerate(list(permutations(names))[::2]):
        for name in order:
            built = build("idl", tmp_path / name, to=tmp_path / f"corpus{number}")
        outcomes.add(tuple((row["split"], row["markup"]) for row in built.pairs))
        assert built.summary.rejected == {"duplicate": 2}
    [pairs] = outcomes
    assert len(pairs) == 4 and ("train", prose("shared")) in pairs


def test_a_duplicate_comes_back_when_the_page_that_was_kept_goes(build, tmp_path):
    winner, loser = id_in("train"), id_in("test")
    inputs = save(tmp_path / "in", scanned(winner, prose(1)) | scanned(loser, prose(1)))
    assert build("idl", inputs).column("doc_id") == [winner]
    save(inputs, scanned(winner, prose(2)))
    built = build("idl", inputs)
    assert sorted(built.column("markup")) == sorted([prose(1), prose(2)]) and not built.reasons


def test_ids_and_splits_do_not_depend_on_where_the_files_are(build, tmp_path):
    files = {k: v for n in range(4) for k, v in scanned(f"letter {n}", prose(n)).items()}
    here = build("idl", save(tmp_path / "a", files))
    packed = tarred({f"box/renamed {name}": content for name, content in files.items()})
    there = build("idl", save(tmp_path / "b", {"box.tar": packed}), to=tmp_path / "other")
    for column in ("doc_id", "split", "markup", "image"):
        assert here.column(column) == there.column(column)
    shutil.move(tmp_path / "a", tmp_path / "moved")
    assert build("idl", tmp_path / "moved").column("doc_id") == here.column("doc_id")


def test_a_fault_that_passes_is_no_lasting_rejection(build, tmp_path, monkeypatch):
    inputs = save(tmp_path / "in", scanned("klpb0001", prose(1)))

    def failing(error):
        def copy_to(uri, target):
            raise error

        return copy_to

    with monkeypatch.context() as patch:
        patch.setattr(storage, "copy_to", failing(RunError("Cannot reach it")))
        with pytest.raises(RunError):
            build("idl", inputs)
        patch.setattr(storage, "copy_to", failing(UnreadableError("access denied")))
        denied = build("idl", inputs)
        assert denied.reasons == ["unreachable"] and denied.summary.unreachable == 1
    assert build("idl", inputs).column("markup") == [prose(1)]

    save(inputs, scanned("klpb0001", prose(2), prose(3)))
    with monkeypatch.context() as patch:
        patch.setattr(storage, "copy_to", failing(UnreadableError("access denied")))
        assert build("idl", inputs).column("markup") == [prose(1)], "the old rows stay"
    assert build("idl", inputs).column("markup") == [prose(2), prose(3)]


def test_a_document_that_leaves_its_shard_leaves_the_corpus_unless_the_shard_is_cut(
    build, tmp_path
):
    first, second = scanned("klpb0001", prose(1)), scanned("klpb0002", prose(2))
    inputs = save(tmp_path / "in", {"shard.tar": tarred(first | second)})
    assert len(build("idl", inputs).pairs) == 2
    whole = tarred(first | second)
    save(inputs, {"shard.tar": whole[: whole.index(b"klpb0002.pdf") + 700]})
    cut = build("idl", inputs)
    assert len(cut.pairs) == 2 and cut.reasons == ["bad archive"]
    save(inputs, {"shard.tar": tarred(first)})
    built = build("idl", inputs)
    assert built.column("doc_id") == ["klpb0001"] and not built.reasons


def test_wrong_calls_say_what_is_wrong_and_make_no_table(build, tmp_path):
    inputs = save(tmp_path / "in", {"notes.docx": b"x"})
    for kind, location, settings, words in [
        ("idl", inputs, {}, "no PDF or TIFF"),
        ("pairs", tmp_path / "typo", {}, "no such file"),
        ("idl", inputs, {"licences": ["CC0"]}, "only the articles of pmc"),
        ("idl", inputs, {"min_confidence": 90}, "from 0 to 1"),
    ]:
        with pytest.raises(UsageError, match=words):
            build(kind, location, **settings)
    assert not (tmp_path / "corpus").exists()


def test_a_source_that_kills_its_worker_is_left_for_the_next_run(build, tmp_path, monkeypatch):
    inputs = save(tmp_path / "in", scanned("klpb0001", prose(1)) | scanned("klpb0002", prose(2)))
    call = Worker.__call__

    def dying(worker, source):
        """Ray drops the rest of a task whose worker has died."""
        results = list(call(worker, source))
        return results[:-1] if source.doc_id == "klpb0002" else results

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "__call__", dying)
        built = build("idl", inputs)
    assert built.column("doc_id") == ["klpb0001"] and built.reasons == ["worker died"]
    assert len(build("idl", inputs).pairs) == 2


def test_vacuuming_a_corpus_spares_its_ledger(build, tmp_path):
    inputs = save(tmp_path / "in", scanned("klpb0001", prose(1)))
    first = build("idl", inputs)
    DeltaTable(tmp_path / "corpus").vacuum(0, False, enforce_retention_duration=False, full=True)
    assert build("idl", inputs).ledger == first.ledger


def test_a_query_that_breaks_off_starts_again(build, tmp_path, monkeypatch):
    inputs = save(tmp_path / "in", scanned("klpb0001", prose(1), prose(2)))
    first = build("idl", inputs)
    query, broken = store.query, set()

    def breaking(sql, **tables):
        yield from query(sql, **tables)
        if sql not in broken:
            broken.add(sql)
            raise OSError("connection reset")

    monkeypatch.setattr(store, "query", breaking)
    monkeypatch.setattr("nougat_ray.storage.faults.FIRST_PAUSE", 0)
    again = build("idl", inputs)
    assert len(broken) == 4 and not again.read
    assert (again.pairs, again.ledger, again.summary) == (first.pairs, first.ledger, first.summary)


def test_many_small_sources_are_held_a_wave_at_a_time(monkeypatch):
    monkeypatch.setattr(graph, "WAVE_SOURCES", 2)
    assert list(graph.waves(range(5))) == [[0, 1], [2, 3], [4]]
