"""Join the markdown of pages into the markdown of their document."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from nougat_ray.markup.layout.wrapping import ends_in_broken_word, unwrap
from nougat_ray.markup.page_breaks import OpenParagraph, edge_words

_PAGE_BREAK = "\n\n"


def assemble(pages: Sequence[str], gaps: Collection[int] = ()) -> tuple[str, list[int]]:
    """Return the document's markdown and the code point at which each page starts.

    `gaps` holds the indices of pages that may lack text, at which a paragraph always ends.
    An empty page adds nothing: it starts where the next text does, or at the end if none follows.
    """
    texts = list(pages)
    written = [index for index, page in enumerate(pages) if page]
    seams = _find_seams(pages, written, gaps)
    for index in written[:-1]:
        texts[index] += "" if index in seams else _PAGE_BREAK

    for index, following in seams.items():
        if ends_in_broken_word(texts[index].rstrip("*")):
            # A word in emphasis was closed on one page and opened again on the next.
            texts[index] = texts[index].rstrip("*")
            texts[following] = texts[following].lstrip("*")
    edges = [edge_words(texts[index], texts[following]) for index, following in seams.items()]
    # With the pages beside them, the whole document shows which hyphens belong to their words.
    mended = unwrap([*([texts[index]] for index in written), *edges]) if seams else []
    for index, (last, first), both in zip(seams, edges, mended[len(written) :], strict=True):
        texts[index] = texts[index].removesuffix(last) + both.removesuffix(first)

    offsets, position = [], 0
    for text in texts:
        offsets.append(position)
        position += len(text)
    return "".join(texts), offsets


def _find_seams(pages: Sequence[str], written: list[int], gaps: Collection[int]) -> dict[int, int]:
    """For each page whose last paragraph goes on, the page where it does."""
    seams = {}
    paragraph = None
    for index, following in pairwise(written):
        if paragraph is None or "\n" in pages[index]:
            paragraph = OpenParagraph(pages[index])
        is_whole = not any(page in gaps for page in range(index, following + 1))
        if is_whole and paragraph.take(pages[following].partition("\n")[0]):
            seams[index] = following
        else:
            paragraph = None
    return seams
