"""The Studies tab: choose a study, read its results, and manage its links and raters."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.errors import StudyError
from annotations.links import Crowd, add_link, list_links, revoke_link
from annotations.raters import personal_path, set_excluded
from annotations.schema import Origin
from annotations.study import Study, reading, study_names, writing
from app.web.loading import Models
from app.web.making import Maker
from app.web.notices import PRIVATE, explained, notice
from app.web.study_forms import study_forms


def studies_tab(database: Database, models: Models | None, opened: Any) -> None:
    """`opened` is the event that brings the tab into view."""
    with gr.Row(elem_classes="report-tab"):
        with gr.Column(scale=9, min_width=320):
            with gr.Row(elem_id="study-choice"):
                chosen = gr.Dropdown([], label="Study", container=False, interactive=True, scale=5)
                refresh = gr.Button("Refresh", size="md", scale=0, min_width=100)
            results = gr.HTML(elem_id="study-results", elem_classes="study-page")
        with gr.Column(scale=5, min_width=300):
            maker = Maker(database, models)
            creations = study_forms(maker, database, models)
            with gr.Accordion("Links for raters", open=False, visible=False) as link_panel:
                links, link_changes = _link_controls(database, chosen)
            with gr.Accordion("Exclude a rater", open=False, visible=False) as rater_panel:
                raters, rater_changes = _rater_controls(database, chosen)

    def show(name: str | None, request: gr.Request) -> dict[Any, Any]:
        from annotations.report.build import build_report  # SciPy and matplotlib would delay the page
        from app.web.study_page import NO_STUDY, study_page

        with database.reading() as connection:
            names = study_names(connection)
        if not names:
            return {results: NO_STUDY}
        with reading(database, name if name and name in names else names[0]) as study:
            report, working = build_report(study), [link for link in list_links(study) if not link.revoked]
        return {
            chosen: gr.update(choices=names, value=study.name),
            results: study_page(report, working, _site(request)),
            link_panel: gr.update(visible=study.origin == Origin.COLLECTED),
            links: gr.update(choices=[link.path for link in working], value=None),
            rater_panel: gr.update(visible=bool(report.raters)),
            raters: gr.update(choices=[rater.name for rater in report.raters], value=None),
        }

    def show_made(name: str, current: str | None, request: gr.Request) -> dict[Any, Any]:
        return show(name or current, request)

    view = {"outputs": [chosen, results, link_panel, links, rater_panel, raters], **PRIVATE}
    view |= {"show_progress": "minimal", "show_progress_on": results, "trigger_mode": "multiple"}
    for event in (opened, refresh.click, chosen.input, *(change.then for change in link_changes + rater_changes)):
        event(explained(show, results), chosen, **view)
    for creation in creations:
        creation.then(explained(show_made, results), [maker.made, chosen], **view)


def _link_controls(database: Database, chosen: Any) -> tuple[Any, list[Any]]:
    add = gr.Button("Add a link", size="md")
    with gr.Group():
        consent = gr.Textbox("", label="For a paid crowd: what participants agree to", lines=2)
        with gr.Row():
            quota = gr.Number(50, label="Items for each", precision=0, min_width=100)
            code = gr.Textbox("", label="Completion code", min_width=100)
    add_crowd = gr.Button("Add a crowd's link", size="md")
    links = gr.Dropdown([], label="Link to revoke", interactive=True)
    revoke = gr.Button("Revoke", size="md")
    change = _changer(database, chosen, gr.HTML())

    def added(study: Study, site: str) -> str:
        return f"Added {site}{add_link(study).path}"

    def added_for_crowd(study: Study, site: str, consent: str, quota: int | None, code: str) -> str:
        return f"Added {site}{add_link(study, Crowd(consent, quota or 0, code)).path}"

    def revoked(study: Study, site: str, path: str | None) -> str:
        revoke_link(study, _picked(path, "link"))
        return "Revoked. The ratings that came by it stay."

    return links, [
        change(add, added, []),
        change(add_crowd, added_for_crowd, [consent, quota, code]),
        change(revoke, revoked, [links]),
    ]


def _rater_controls(database: Database, chosen: Any) -> tuple[Any, list[Any]]:
    raters = gr.Dropdown([], label="Rater", interactive=True)
    with gr.Row():
        exclude, include, personal = (
            gr.Button(label, size="md", min_width=90) for label in ("Exclude", "Count again", "Personal link")
        )
    change = _changer(database, chosen, gr.HTML())

    def excluded(study: Study, site: str, name: str | None) -> str:
        set_excluded(study, _picked(name, "rater"), True)
        return f"{name}'s ratings are kept but do not count, and their items are open to others."

    def included(study: Study, site: str, name: str | None) -> str:
        set_excluded(study, _picked(name, "rater"), False)
        return f"{name}'s ratings count."

    def linked(study: Study, site: str, name: str | None) -> str:
        return f"Only for {name}: {site}{personal_path(study, _picked(name, 'rater'))}"

    actions = ((exclude, excluded), (include, included), (personal, linked))
    return raters, [change(button, action, [raters]) for button, action in actions]


def _changer(database: Database, chosen: Any, outcome: Any) -> Callable[..., Any]:
    """Wires a button to a change of the chosen study, and says in `outcome` how it went."""

    def wire(button: Any, action: Callable[..., str], inputs: Sequence[Any]) -> Any:
        def change(request: gr.Request, name: str | None, *values: Any) -> str:
            with writing(database, _picked(name, "study")) as study:
                return notice([action(study, _site(request), *values)])

        return button.click(explained(change, outcome), [chosen, *inputs], outcome, **PRIVATE)

    return wire


def _picked(value: str | None, what: str) -> str:
    if not value:
        raise StudyError(f"Choose a {what} first")
    return value


def _site(request: gr.Request) -> str:
    """The address by which the owner came, which behind a proxy is the public one."""
    return request.headers.get("origin", "")
