"""Sources of each kind, made on the spot."""

import json
import random
import textwrap

import pymupdf

from nougat_ray import storage
from tests.documents import PARAGRAPH

WORDS = sorted({word.strip(".,").lower() for word in PARAGRAPH.split()})
WIDTH, HEIGHT = 612, 792


def prose(seed, words=40):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def column(text, left=72, top=150, letters=80):
    """Lines as (text, left, baseline)."""
    return [(line, left, top + 14 * n) for n, line in enumerate(textwrap.wrap(text, letters))]


def pdf_of(pages):
    pdf = pymupdf.open()
    for lines in pages:
        page = pdf.new_page(width=WIDTH, height=HEIGHT)
        for text, left, baseline in lines:
            page.insert_text((left, baseline), text, fontsize=11, fontname="times-roman")
    return pdf.tobytes(no_new_id=True)


def png_of(text):
    return pymupdf.open(stream=pdf_of([column(text)]))[0].get_pixmap(dpi=24).tobytes("png")


def box_of(text, left, baseline):
    width = pymupdf.get_text_length(text, "times-roman", 11)
    return [left / WIDTH, (baseline - 8) / HEIGHT, width / WIDTH, 10 / HEIGHT]


def textract_of(pages, confidences=None):
    blocks = []
    for number, lines in enumerate(pages, 1):
        ids = [f"{number}-{index}" for index in range(len(lines))]
        links = [{"Type": "CHILD", "Ids": ids}]
        blocks.append({"BlockType": "PAGE", "Page": number, "Relationships": links})
        for id_, line in zip(ids, lines, strict=True):
            box = dict(zip(("Left", "Top", "Width", "Height"), box_of(*line), strict=True))
            blocks.append(
                {"BlockType": "LINE", "Id": id_, "Page": number, "Text": line[0]}
                | {"Geometry": {"BoundingBox": box}}
                | {"Confidence": confidences[number - 1] if confidences else 99.0}
            )
    return {"JobStatus": "SUCCEEDED", "DocumentMetadata": {"Pages": len(pages)}, "Blocks": blocks}


def webdataset_of(pages):
    def page(lines):
        boxes = [box_of(*line) for line in lines]
        return {"text": [line[0] for line in lines], "bbox": boxes, "score": [0.99] * len(lines)}

    return {"pages": list(map(page, pages))}


def scanned(name, *texts, ocr_of=textract_of):
    pages = [column(text) for text in texts]
    return {f"{name}.pdf": pdf_of(pages), f"{name}.json": json.dumps(ocr_of(pages)).encode()}


def article(seed, pages=2, licence="by", pmc=None):
    """Its JATS and its PDF."""
    paragraphs = [
        [f"{prose((seed, p, n).__repr__(), 60)}." for n in range(4)] for p in range(pages)
    ]
    sheets = [
        [line for n, text in enumerate(page) for line in column(text, top=120 + 130 * n)]
        for page in paragraphs
    ]
    body = "".join(f"<p>{text}</p>" for page in paragraphs for text in page)
    stated = f'<article-id pub-id-type="pmc">{pmc}</article-id>' if pmc else ""
    terms = f"<license-p>https://creativecommons.org/licenses/{licence}/4.0/</license-p>"
    terms = f"<permissions><license>{terms}</license></permissions>"
    meta = f"<article-meta>{stated}{terms}</article-meta>"
    return f"<article><front>{meta}</front><body>{body}</body></article>".encode(), pdf_of(sheets)


def save(folder, files):
    for name, content in files.items():
        storage.write_file(
            f"{folder}/{name}", content.encode() if type(content) is str else content
        )
    return folder
