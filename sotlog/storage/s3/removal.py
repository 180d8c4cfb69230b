"""Deletes pushed runs, and nothing else. A tombstone hides the run first, in one step."""

from sotlog.core import layout
from sotlog.storage.s3 import index, objects


def _is_of_the_run(path: str) -> bool:
    match path.split("/"):
        case [name]:
            return name == layout.MANIFEST or name.startswith(layout.MANIFEST_DRAFT)
        case [layout.TABLES, segment, _, *_]:
            return layout.is_segment(segment)
    return False


def size_of(folder: str) -> int:
    return sum(objects.sizes_under(folder).values())


def remove_runs(folders: list[str]) -> None:
    objects.in_parallel(lambda folder: objects.write(index.tombstone_of(folder), b""), folders)
    for store in set(map(index.store_of, folders)):
        finish_removals(store)


def finish_removals(store: str) -> None:
    if not (folders := index.Index(store).being_removed):
        return
    objects.in_parallel(_clear, folders)
    # Listed last, since a push that was under way may have added one.
    records = index.Index(store).records
    objects.in_parallel(objects.delete, [each for folder in folders for each in records[folder]])
    objects.in_parallel(objects.delete, map(index.tombstone_of, folders))


def _clear(folder: str) -> None:
    paths = objects.sizes_under(folder)
    if all(map(_is_of_the_run, paths)):
        objects.delete_under(folder)
    else:
        for path in filter(_is_of_the_run, paths):
            objects.delete(f"{folder}/{path}")
