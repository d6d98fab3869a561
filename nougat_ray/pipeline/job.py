"""One run of `convert`: plan it, stream it, commit as it goes, and record how it ended."""

import os
import platform
import re
import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from difflib import get_close_matches
from importlib import metadata
from typing import get_args

from nougat_ray import storage
from nougat_ray.config import Config
from nougat_ray.errors import RunError, UsageError
from nougat_ray.pipeline.progress import notify
from nougat_ray.readers.catalog import OCR, TEXT_LAYER, Rung, pin_ladder
from nougat_ray.records import Document, PageStatus
from nougat_ray.sources.listing import list_sources
from nougat_ray.tables import (
    Output,
    ResultWriter,
    Run,
    Summary,
    last_run,
    plan_work,
    record_run,
    summarize,
)

LIBRARIES = {"nougat-ray", "torch", "transformers", "pymupdf", "ray", "deltalake", "docling-core"}


def run_conversion(
    inputs: Sequence[str], location: str | os.PathLike[str], config: Config
) -> Summary:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not inputs:
        raise UsageError("Name at least one INPUT.")
    output = Output(location)
    sources = list_sources(inputs, notify)
    if not sources:
        raise UsageError(f"There is no document in {', '.join(inputs)}.")
    output.create()
    if config.redo:
        _check_redo(config.redo, summarize(output))
    previous = last_run(output)
    ladder = pin_ladder(config.readers, previous.readers if previous else (), notify)
    if not config.checks.enabled:
        ladder = ladder[:1]
    if any(rung.name != TEXT_LAYER for rung in ladder):
        from nougat_ray.readers.languages import pin_languages, warn_of_missing  # Loads MuPDF.

        is_required = OCR in (config.readers or ()) or bool(config.checks.ocr_witness)
        config = replace(config, languages=[*pin_languages(config.languages, is_required, notify)])
        ladder = [rung for rung in ladder if config.languages or rung.name != OCR]
        warn_of_missing((source.languages for source in sources), notify)

    run = _new_run(inputs, ladder, config)
    record_run(output, run)
    writer = ResultWriter(output, run.run_id)
    doc_ids = [source.doc_id for source in sources]
    try:
        # New passwords may open what failed before.
        plan = plan_work(output, sources, run.run_id, bool(config.passwords), config.redo)
        for work in plan:
            if work.source.error:
                writer.add(Document(work.source, error=work.source.error))
        writer.commit()
        pages_read = 0
        if plan := [work for work in plan if not work.source.error]:
            from nougat_ray.pipeline.driver import drive  # A finished job needs no Ray.

            pages_read = drive(plan, ladder, config, writer)
        else:
            notify("No page matches redo." if config.redo else "Nothing is left to read.")
        summary = summarize(output, doc_ids, writer.unrecorded_failures)
        if unfinished := len(doc_ids) - sum(summary.documents.values()):
            raise RunError(f"{unfinished} of the documents did not finish. Run the command again.")
    except BaseException as error:
        is_fault = isinstance(error, Exception)
        ended = replace(run, state="broken" if is_fault else "interrupted")
        record_run(output, replace(ended, finished_at=datetime.now(UTC)))
        raise
    counts = {"pages_read": pages_read, "documents": summary.documents, "pages": summary.pages}
    record_run(output, replace(run, state="finished", finished_at=datetime.now(UTC), counts=counts))
    return summary


def _check_redo(terms: Sequence[str], held: Summary) -> None:
    """A mistyped term would match nothing, and look like a job well done."""
    known = [*get_args(PageStatus), *held.flags, *(name.partition("@")[0] for name in held.readers)]
    for term in terms:
        if "," in term and "://" not in term:
            raise UsageError(f"Write several terms as a list: redo=[{term}]")
        if (
            term.isidentifier()
            and term not in known
            and (guess := get_close_matches(term, known, 1, 0.75))
        ):
            raise UsageError(f"No page has {term}. Did you mean redo={guess[0]}?")


def _new_run(inputs: Sequence[str], ladder: Sequence[Rung], config: Config) -> Run:
    settings = asdict(config)
    del settings["passwords"]
    # The rungs' names, because a server's URL may hold a secret.
    settings["readers"] = config.readers and [rung.name for rung in ladder]
    settings["redo"] = [re.sub(r"(?<=://)[^/]*@|\?.*", "", term) for term in config.redo]
    installed = {d.name.lower().replace("_", "-"): d.version for d in metadata.distributions()}
    return Run(
        run_id=uuid.uuid4().hex,
        inputs=[storage.normalize(location) for location in inputs],
        settings=settings,
        readers=[rung.label for rung in ladder],
        versions={name: installed[name] for name in LIBRARIES & installed.keys()}
        | {"python": platform.python_version()},
        licences={rung.name: rung.licence for rung in ladder if rung.licence},
    )
