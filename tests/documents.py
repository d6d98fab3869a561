"""PDFs for the tests, made on the spot."""

import io

import pymupdf

SENTENCES = [
    "The harbour office kept a ledger of every vessel that passed the outer light.",
    "Each entry gave the name of the master, the cargo and the state of the tide.",
    "In winter the ink froze, and the clerk wrote with a pencil until the thaw.",
    "A fire in the chandlery destroyed two volumes, but copies survive in the county archive.",
    "Historians have used them to trace the decline of the herring trade along the coast.",
    "Later clerks added remarks about weather, wrecks and the price of coal.",
]
PARAGRAPH = " ".join(SENTENCES)


def text_pdf(*texts, **options):
    """One page for each text. An empty text makes a blank page."""
    pdf = pymupdf.open()
    for text in texts:
        pdf.new_page().insert_textbox(
            (72, 100, 520, 760), text, fontsize=12, fontname="times-roman"
        )
    return pdf.tobytes(**options)


def page_image(text, turn=0):
    page = pymupdf.open(stream=text_pdf(text))[0]
    return page.get_pixmap(dpi=200).pil_image().rotate(turn, expand=True)


def scanned_pdf(*images, stamp=None):
    pdf = pymupdf.open()
    for image in images:
        encoded = io.BytesIO()
        image.convert("L").save(encoded, "PNG")
        page = pdf.new_page(width=image.width * 0.36, height=image.height * 0.36)
        page.insert_image(page.rect, stream=encoded.getvalue())
        if stamp:
            page.insert_text((page.rect.width - 220, page.rect.height - 20), stamp)
    return pdf.tobytes(deflate=True)
