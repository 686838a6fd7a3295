"""A study's report as HTML. All text is escaped here or by `Table.render`."""

import io
from collections.abc import Sequence
from contextlib import suppress
from html import escape

from annotations.errors import StudyError
from annotations.links import Link
from annotations.photos import photo_file
from annotations.report import tables
from annotations.report.build import Disputed, Report
from annotations.report.plots import save_plots
from annotations.tasks import Kind
from app.web.downloads import data_url
from app.web.exports import export_url
from app.web.notices import scrolling
from app.web.pictured import pictured_entry, pictured_list

NO_STUDY = '<p class="empty">No studies yet. Make a starter study to look around, or one of your own.</p>'


def study_page(report: Report, links: Sequence[Link], site: str) -> str:
    parts = [f'<p class="summary">{escape(tables.summary(report))}</p>']
    if report.progress:
        parts.append(f'<progress value="{report.progress.judgments}" max="{report.progress.wanted}"></progress>')
    parts += [_link(link, site) for link in links]
    for name, result in report.criteria.items():
        parts += map(_table, (tables.systems_table(report, name), tables.comparisons_table(result)))
    parts += [_plots(report), _table(tables.raters_table(report))]
    for name, result in report.criteria.items():
        if result.disputed:
            parts.append(pictured_list(f"Most disputed: {name}", map(_disputed, result.disputed)))
    if report.ratings:
        parts += [_for_a_paper(report) if report.criteria else "", _exports(report)]
    return "".join(parts)


def _link(link: Link, site: str) -> str:
    who = f"For a crowd, {link.crowd.quota} items each" if link.crowd else "For raters"
    return f'<p class="link">{who}: <a href="{link.path}" target="_blank">{escape(site)}{link.path}</a></p>'


def _table(table: tables.Table) -> str:
    return f"<h3>{escape(table.title)}</h3>{scrolling(table.render('html'))}" if table.rows else ""


def _plots(report: Report) -> str:
    with suppress(StudyError):
        save_plots(report, file := io.BytesIO())
        return (
            f'<img class="plots" alt="Plots of the tables on this page" src="{data_url("image/png", file.getvalue())}">'
        )
    return ""


def _disputed(item: Disputed) -> str:
    details = f"{item.image} · {', '.join(item.systems)} · scores {', '.join(f'{score:g}' for score in item.scores)}"
    return pictured_entry(photo_file(item.photo_digest) if item.photo_digest else None, item.captions, details)


def _for_a_paper(report: Report) -> str:
    table = tables.paper_table(report)
    versions = {"Markdown": table.render("markdown"), "LaTeX": table.render("latex")}
    return "<h3>For a paper</h3>" + "".join(
        f"<details><summary>{name}</summary><pre>{escape(text)}</pre></details>" for name, text in versions.items()
    )


def _exports(report: Report) -> str:
    urls = {"CSV": export_url(report.study, "csv"), "JSON Lines": export_url(report.study, "jsonl")}
    if report.kind == Kind.WRITING:
        urls["COCO captions"] = export_url(report.study, "coco")
    urls["CSV of everything, with raters' names"] = export_url(report.study, "csv", names=True, everything=True)
    anchors = "".join(f'<a href="{escape(url)}" download>{label}</a>' for label, url in urls.items())
    return f'<h3>Export</h3><p class="exports">{anchors}</p>'
