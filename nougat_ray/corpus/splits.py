"""Which split a document belongs to."""

import hashlib

from nougat_ray.corpus.records import Split

# Fixed, not a setting: a key has one split in every corpus, so corpora can be mixed.
TEST_PERCENT = 5
VALIDATION_PERCENT = 5


def split_of(key: str) -> Split:
    """`key` names a document or item wherever it is kept: an id or a hash, never a path."""
    digest = hashlib.sha256(key.encode(errors="surrogatepass")).digest()
    percentile = int.from_bytes(digest[:8]) % 100
    if percentile < TEST_PERCENT:
        return "test"
    return "validation" if percentile < TEST_PERCENT + VALIDATION_PERCENT else "train"
