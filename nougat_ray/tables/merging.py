"""Which of two readings of a page is stored."""

from collections.abc import Collection

from nougat_ray.tables import rows
from nougat_ray.tables.table import Change, Groups, Outlines, Row, Table

_RANK = {"failed": 0, "suspect": 1, "blank": 2, "rescued": 2, "ok": 2}
_SCORE_NOISE = 0.01


def best_pages(pages: list[Row]) -> list[Row]:
    """One row a page, all of one version of the source: that of the last to arrive."""
    best: dict[int, Row] = {}
    version = rows.version(pages[-1:])
    for row in pages:
        if rows.version([row]) == version and _replaces(row, best.get(row["page"])):
            best[row["page"]] = row
    return list(best.values())


def merge_pages(table: Table, held: Outlines, new: Groups) -> Change:
    """What `new`, as `best_pages` leaves it, changes. Another version's rows all give way."""
    change = Change([], set())
    rivals: Groups = {}
    for doc_id, pages in new.items():
        is_other_version = rows.version(held[doc_id].values()) != rows.version(pages)
        if is_other_version:
            change.dropped.update(held[doc_id])
        for row in pages:
            if is_other_version or table.key_of(row) not in held[doc_id]:
                change.added.append(row)
            else:
                rivals.setdefault(doc_id, []).append(row)
    # An outline is not enough to judge by, but two readings of a page are rare.
    for doc_id, stored in table.read(rivals).items():
        old = {row["page"]: row for row in stored}
        better = [row for row in rivals[doc_id] if _replaces(row, old.get(row["page"]))]
        change.added.extend(better)
        change.dropped.update(map(table.key_of, better))
    return change


def would_lose_a_book(held: Collection[Row], new: Collection[Row]) -> bool:
    """Whether `new` is of another version than a book that is held whole and readable."""
    is_other_version = rows.version(held) != rows.version(new)
    return is_other_version and rows.is_complete(held) and not rows.all_failed(held)


def _replaces(new: Row, old: Row | None) -> bool:
    """The later reading wins unless it is worse, or says nothing new."""
    if old is None:
        return True
    if _RANK[new["status"]] != _RANK[old["status"]]:
        return _RANK[new["status"]] > _RANK[old["status"]]
    if old["status"] in ("ok", "rescued") and old["witness"] and not new["witness"]:
        return False
    drop = round((old["score"] or 0) - (new["score"] or 0), 9)
    return drop <= _SCORE_NOISE and not rows.say_the_same(new, old)
