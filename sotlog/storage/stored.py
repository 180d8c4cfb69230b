"""A run as a store's listing knows it, before it is opened."""

from typing import NamedTuple

from sotlog.core.layout import Manifest


class StoredRun(NamedTuple):
    # An absolute path or a URL. It is no Path, since a thousand of them cost milliseconds.
    folder: str
    manifest: Manifest
    # The URLs of a pushed run's records. A local run has none.
    records: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.manifest.run or self.manifest.run_id
