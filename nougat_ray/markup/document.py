"""Join the markdown of pages into the markdown of their document."""

from collections.abc import Sequence

_PAGE_BREAK = "\n\n"


def assemble(pages: Sequence[str]) -> tuple[str, list[int]]:
    """Return the document's markdown and the code point at which each page starts.

    An empty page adds nothing: it starts where the next text does, or at the end if none follows.
    """
    markdown = _PAGE_BREAK.join(page for page in pages if page)
    offsets = []
    position = 0
    for page in pages:
        offsets.append(min(position, len(markdown)))
        if page:
            position += len(page) + len(_PAGE_BREAK)
    return markdown, offsets
