"""Cheap checks of a reading against the page's own text and ink. See docs/checks.md."""

from nougat_ray.readers.checks.garbling import is_garbled
from nougat_ray.readers.checks.loops import follows
from nougat_ray.readers.checks.scripts import can_write
from nougat_ray.readers.checks.verdict import Evidence, Verdict, judge

__all__ = ["Evidence", "Verdict", "can_write", "follows", "is_garbled", "judge"]
