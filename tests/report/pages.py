"""Writes the page of a test's project."""

import sotlog


def page_of(project, *runs, **options):
    sotlog.open(project.store).report(project.folder / "page.html", *runs, **options)
    return project.folder / "page.html"
