"""Finding the papers of `arxiv` and `pmc`. What becomes of a paper is tested with `papers`."""

import gzip
import json

import pytest

from nougat_ray.corpus.latex_sources import find_papers
from nougat_ray.corpus.names import public_id, split_key
from nougat_ray.corpus.parts import Listing, fetch
from nougat_ray.corpus.splits import split_of
from nougat_ray.storage import s3
from tests.corpus.job.inputs import article, save
from tests.sources.inputs import tarred


@pytest.mark.parametrize(
    ("name", "doc_id"),
    [
        ("1706.03762v5.pdf", "1706.03762"),
        ("arXiv-1706.03762v7.tar.gz", "1706.03762"),
        ("0704.0001", "0704.0001"),
        ("astro-ph0001001v2.gz", "astro-ph0001001"),
        ("math.GT_0309136.pdf", "math0309136"),
        ("PMC4521097.2.xml", "PMC4521097"),
        ("klpb0135.tif", "klpb0135"),
        ("2024.13001.pdf", None),
        ("scan0001001.png", None),
        ("page0001.png", None),
        ("pmc10", None),
    ],
)
def test_published_ids(name, doc_id):
    assert public_id(name) == split_key(name) == doc_id


def test_a_name_that_only_mentions_a_paper_shares_its_split_but_not_its_id():
    name = "1706.03762v5 appendix.pdf"
    assert (public_id(name), split_key(name)) == (None, "1706.03762")


LAYOUTS = {
    "downloads": (
        "1706.03762v1.pdf 1706.03762v5.pdf src/arXiv-1706.03762v5.tar.gz 1801.00001 1801.00001.pdf",
        {"1706.03762v5.pdf": "src/arXiv-1706.03762v5.tar.gz", "1801.00001.pdf": "1801.00001"},
    ),
    "a folder beside its PDF": (
        "a.pdf a/main.tex a/fig.pdf 1706.03762.pdf 1706.03762/ms.tex 1706.03762/plot.pdf",
        {
            "a.pdf": "a/fig.pdf a/main.tex",
            "1706.03762.pdf": "1706.03762/ms.tex 1706.03762/plot.pdf",
        },
    ),
    "compiled in place": (
        "a/main.tex a/main.pdf a/sec/one.tex b/main.tex b/main.pdf b/figs/x.pdf",
        {"a/main.pdf": "a/main.tex a/sec/one.tex", "b/main.pdf": "b/figs/x.pdf b/main.tex"},
    ),
    "side by side": (
        "a.tex a.pdf 1706.03762.tex 1706.03762.pdf our.sty",
        {"a.pdf": "a.tex our.sty", "1706.03762.pdf": "1706.03762.tex our.sty"},
    ),
    "sorted by format": (
        "pdf/x.pdf src/x.zip pdf/y.pdf",
        {"pdf/x.pdf": "src/x.zip", "pdf/y.pdf": ""},
    ),
    "alone in a folder": (
        "a/Final.pdf a/ms.tex a/intro.tex b/paper.pdf b/source.tar.gz",
        {"a/Final.pdf": "a/intro.tex a/ms.tex", "b/paper.pdf": "b/source.tar.gz"},
    ),
    "a folder for each id": (
        "1706.03762/paper.pdf 1706.03762/source.tar.gz",
        {"1706.03762/paper.pdf": "1706.03762/source.tar.gz"},
    ),
    "alone in the input": ("1706.03762.pdf old/ms.tex", {"1706.03762.pdf": "old/ms.tex"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sources_meet_their_pdfs(layout, tmp_path):
    names, expected = LAYOUTS[layout]
    save(tmp_path, dict.fromkeys(names.split(), b"x"))

    def short(part):
        return part.name.removeprefix(f"{tmp_path}/")

    papers = list(find_papers(Listing([str(tmp_path)])))
    found = {short(p.pdf): " ".join(sorted(map(short, p.files))) for p in papers}
    assert found == expected and len(papers) == len(expected)


def test_a_named_tex_file_brings_its_folder(tmp_path):
    save(tmp_path, {"src/ms.tex": "main", "src/sec/one.tex": "one", "out.pdf": "%PDF"})
    [paper] = find_papers(Listing([f"{tmp_path}/src/ms.tex", f"{tmp_path}/out.pdf"]))
    main = paper.fetch_source(tmp_path / "scratch")
    assert main.read_text() == "main" and (main.parent / "sec/one.tex").read_text() == "one"
    assert not main.is_symlink()


def test_bulk_tars_are_joined_by_id_and_never_read_whole(s3_bucket, tmp_path, monkeypatch):
    ids = ["1801.00001", "1801.00002", "1801.00003"]
    pdfs = {f"1801/{id_}v2.pdf": id_.encode() * 200_000 for id_ in ids}
    sources = {f"1801/{id_}.gz": gzip.compress(id_.encode()) for id_ in ids[:2]}
    files = {
        "src/arXiv_src_1801_001.tar": tarred(sources | {"1801/1801.00003.pdf": b"no source"}),
        "pdf/arXiv_pdf_1801_001.tar": tarred(dict(list(pdfs.items())[:1])),
        "pdf/arXiv_pdf_1801_002.tar": tarred(dict(list(pdfs.items())[1:])),
    }
    save(s3_bucket, files)
    fetched, readinto = [], s3._Ranges.readinto

    def counting(ranges, buffer):
        fetched.append(readinto(ranges, buffer))
        return fetched[-1]

    monkeypatch.setattr(s3._Ranges, "readinto", counting)
    papers = list(find_papers(Listing([s3_bucket])))
    assert [(paper.key, len(paper.files)) for paper in papers] == list(
        zip(ids, [1, 1, 0], strict=True)
    )
    assert fetch(papers[1].pdf, tmp_path / "pdf").read_bytes() == pdfs["1801/1801.00002v2.pdf"]
    assert gzip.decompress(papers[1].fetch_source(tmp_path).read_bytes()) == b"1801.00002"
    assert 2_000_000 < sum(fetched) < 3_000_000


def test_the_layouts_of_pmc(build, tmp_path):
    files = {}
    for stem, seed in [("PMC1.1/PMC1.1", "old"), ("PMC1.2/PMC1.2", 1), ("oa/xml/PMC2", 2)]:
        files[f"{stem}.xml"], files[f"{stem.replace('xml', 'pdf')}.pdf"] = article(seed)
    files["metadata/PMC1.2.json"] = json.dumps({"license_code": "CC BY-NC", "pdf_url": None})
    files["PMC1.2/supplement.pdf"] = files["PMC5.1/supplement.pdf"] = article("other")[1]
    files["PMC5.1/PMC5.1.xml"] = article(5)[0]
    xml, pdf = article(3)
    package = {"PMC3/pone.1.nxml": xml, "PMC3/pone.1.s001.pdf": b"x", "PMC3/pone.1.pdf": pdf}
    files["oa_package/08/e0/PMC3.tar.gz"] = tarred(package, "gz")
    files["saved/fulltext.xml"], files["saved/download.pdf"] = article(4, pmc=4)
    files["PMC6.xml"], files["PMC6.pdf"] = b"<article>", pdf

    built = build("pmc", save(tmp_path / "in", files))
    assert built.column("doc_id") == [f"PMC{n}" for n in (1, 1, 2, 2, 3, 3, 4, 4)]
    assert built.column("split") == list(map(split_of, built.column("doc_id")))
    assert built.column("licence")[::2] == ["CC BY-NC", "CC BY", "CC BY", "CC BY"]
    assert built.pairs[0]["source"].endswith("PMC1.2.xml") and built.reasons == [
        "no PDF",
        "unreadable",
    ]

    for wanted in (["commercial"], ["cc-by-4.0", "CC0"]):
        filtered = build("pmc", tmp_path / "in", licences=wanted)
        assert set(filtered.column("doc_id")) == {"PMC2", "PMC3", "PMC4"}
        assert filtered.summary.rejected_sources["licence"] == 1


def test_a_folder_that_only_looks_like_an_id_loses_no_article(build, tmp_path):
    for name in ("first", "second"):
        xml, pdf = article(name, pages=1)
        save(tmp_path / "PMC2024", {f"{name}.nxml": xml, f"{name}.pdf": pdf})
    assert len(set(build("pmc", tmp_path / "PMC2024").column("doc_id"))) == 2


def test_metadata_alone_leads_to_articles_in_its_own_bucket_only(build, s3_bucket):
    xml, pdf = article(1)
    files = {"PMC1.1/PMC1.1.xml": xml, "PMC1.1/PMC1.1.pdf": pdf}
    for number, bucket in [(1, s3_bucket), (2, "s3://another")]:
        urls = {f"{end}_url": f"{bucket}/PMC1.1/PMC1.1.{end}?md5=0" for end in ("xml", "pdf")}
        files[f"metadata/PMC{number}.1.json"] = json.dumps(urls)
    built = build("pmc", f"{save(s3_bucket, files)}/metadata")
    assert built.column("doc_id") == ["PMC1", "PMC1"] and built.reasons == ["no XML"]
