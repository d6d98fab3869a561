"""What a writer knows of a table: its latest files, and which ids each of them holds."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError

from nougat_ray import storage
from nougat_ray.errors import UsageError
from nougat_ray.tables import log
from nougat_ray.tables.faults import Overtaken, is_conflict
from nougat_ray.tables.files import DataFile, Folder, hashes


class View:
    """Each method is one attempt. `on_change` hears of each file that another job adds or drops."""

    _snapshot: DeltaTable

    def __init__(
        self, source: log.Log, folder: Folder, on_change: Callable[[DataFile], None]
    ) -> None:
        self.files: dict[str, DataFile] = {}
        self._log, self._folder, self._on_change = source, folder, on_change
        self._version: int | None = None  # What `files` describes.

    def catch_up(self) -> None:
        snapshot = self._log.follow()
        if snapshot.version() != self._version:
            self._require_plain_files(snapshot)
            live = log.live_files(snapshot)
            with ThreadPoolExecutor(storage.CONNECTIONS) as pool:
                unseen = (file for file in live if file[0] not in self.files)
                added = list(pool.map(lambda file: self._folder.index(*file), unseen))
            gone = self.files.keys() - {file[0] for file in live}
            for file in [*added, *map(self.files.__getitem__, gone)]:
                self._on_change(file)
            known = self.files | {file.path: file for file in added}
            self.files = {path: known[path] for path, _, _ in live}
        self._snapshot, self._version = snapshot, snapshot.version()

    def holders(self, ids: Collection[str]) -> Iterator[tuple[DataFile, list[str]]]:
        """The files that may hold any of `ids`, each with those ids."""
        wanted = hashes(ids)
        for file in self.files.values() if ids else ():
            if (found := file.may_hold(wanted)).any():
                yield file, list(compress(ids, found))

    def commit(
        self,
        added: Sequence[DataFile],
        removed: Sequence[DataFile],
        still_holds: Callable[[], bool],
        is_change: bool = True,
    ) -> None:
        """Go on past other jobs' commits for as long as what these files rest on `still_holds`."""
        while still_holds():
            version = self._snapshot.version()
            try:
                log.commit(self._snapshot, added, removed, is_change)
            except CommitFailedError as error:
                if not is_conflict(error):
                    raise
                self.catch_up()
                if self._version == version:
                    raise
            else:
                for file in removed:
                    del self.files[file.path]
                self.files |= {file.path: file for file in added}
                self._version = version + 1
                return
        raise Overtaken

    def _require_plain_files(self, snapshot: DeltaTable) -> None:
        """Writing a file again would lose an added column, or bring back rows marked deleted."""
        names = {field.name for field in snapshot.schema().fields}
        if other := names.symmetric_difference(self._folder.schema.names):
            columns = ", ".join(sorted(other))
            raise UsageError(f"{self._log.location} has other columns than expected: {columns}.")
        if snapshot.protocol().min_reader_version > 1 or snapshot.metadata().partition_columns:
            raise UsageError(
                f"Another program gave {self._log.location} partitions, deletion vectors or "
                "column mapping, so nougat-ray can no longer write it."
            )
