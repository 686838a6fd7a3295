"""The Rate tab of the owner's page: the way in to each study's own rating page."""

from html import escape
from typing import Any

import gradio as gr

from annotations.database import Database
from annotations.links import list_links
from annotations.study import open_study, study_names
from app.web.notices import PRIVATE


def rate_tab(database: Database, opened: Any) -> None:
    """`opened` is the event that brings the tab into view."""

    def doors() -> str:
        found = []
        with database.reading() as connection:
            for name in study_names(connection):
                links = list_links(open_study(connection, name, lock=False))
                if link := next((link for link in links if not link.revoked and not link.crowd), None):
                    found.append(f'<li><a href="{link.path}" target="_blank">Rate {escape(name)}</a></li>')
        if not found:
            return '<p class="empty">No study is open for rating. Make one on the Studies tab.</p>'
        return f'<p>Each opens on a page of its own, as its raters see it.</p><ul class="doors">{"".join(found)}</ul>'

    opened(doors, outputs=gr.HTML(elem_classes="study-page"), **PRIVATE)
