"""The studio's Gradio pages: the owner's, and a guest's and a demo's, which can only caption and compare."""

from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr
from fastapi import FastAPI

from annotations.database import Database
from app.web.api import add_api
from app.web.caption_tab import caption_tab
from app.web.compare_tab import compare_tab
from app.web.evaluate_tab import evaluate_tab
from app.web.folders_tab import folders_tab
from app.web.loading import Models, loading_banner
from app.web.rate_tab import rate_tab
from app.web.studies_tab import studies_tab
from app.web.widgets import STATIC
from core.images import MAX_BYTES

_SCRIPTS = (
    "elements.js",
    "evidence.js",
    "heatmap.js",
    "viewer.js",
    "photo-sources.js",
    "steering.js",
    "quick-rating.js",
    "compare.js",
    "review.js",
    "file-fields.js",
)
_STYLES = ("studio.css", "steering.css", "studies.css", "compare.css", "evidence.css", "review.css")
DEMO_PHOTO_BYTES = 25 * 1024**2
_DEMO_QUEUE = 100
_HOUR = 3600
_NEEDS_THE_KEY = (
    "<p class='empty'>This tab needs the owner's key. Open the link that <code>caption-studio serve</code> printed, "
    "or the rating link that you were sent.</p>"
)


def owner_page(database: Database, models: Models | None) -> gr.Blocks:
    with _page(models, database) as page:
        if models:
            with gr.Tab("Folders") as tab:
                folders_tab(database, models, tab.select)
        with gr.Tab("Rate") as tab:
            rate_tab(database, tab.select)
        with gr.Tab("Studies", id="studies") as tab:
            studies_tab(database, models, tab.select if models else page.load)
        with gr.Tab("Evaluate") as tab:
            evaluate_tab(database, tab.select)
    return page


def guest_page(models: Models) -> gr.Blocks:
    with _page(models) as page:
        for name in ("Folders", "Rate", "Studies", "Evaluate"):
            with gr.Tab(name):
                gr.HTML(_NEEDS_THE_KEY)
    return page


def demo_page(models: Models) -> gr.Blocks:
    with _page(models, is_demo=True) as page:
        page.queue(max_size=_DEMO_QUEUE)
    return page


@contextmanager
def _page(models: Models | None, database: Database | None = None, is_demo: bool = False) -> Iterator[gr.Blocks]:
    max_bytes, uploads_last = (DEMO_PHOTO_BYTES, _HOUR) if is_demo else (MAX_BYTES, 24 * _HOUR)
    purpose = "Caption photos, steer the words, and " + ("compare models." if is_demo else "rate them.")
    with gr.Blocks(title="Caption Studio", analytics_enabled=False, delete_cache=(_HOUR, uploads_last)) as page:
        page.state_session_capacity = 200
        gr.HTML(f"<h1>Caption Studio</h1><p>{purpose}</p>", elem_id="masthead")
        if models:
            loading_banner(page, models)
        if models and not is_demo:
            add_api(models, own_too=bool(database))
        with gr.Tabs(selected="caption" if models else "studies"):
            if models:
                with gr.Tab("Caption", id="caption"):
                    caption_tab(models, database, max_bytes)
                with gr.Tab("Compare") as tab:
                    compare_tab(models, database, tab.select, max_bytes)
            yield page


def mount_page(app: FastAPI, page: gr.Blocks, path: str, max_upload_bytes: int) -> None:
    # Named system fonts: the default theme would fetch its own from Google.
    theme = gr.themes.Base(
        primary_hue="orange",
        neutral_hue="stone",
        font=[gr.themes.Font(name) for name in ("Inter", "ui-sans-serif", "system-ui", "sans-serif")],
        font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "monospace")],
    ).set(
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover_dark="*primary_800",
        body_text_color_subdued="*neutral_600",
        color_accent="*primary_700",
        button_large_text_size="*text_md",
    )
    script = "".join((STATIC / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    gr.mount_gradio_app(
        app,
        page,
        path,
        theme=theme,
        css_paths=[STATIC / name for name in _STYLES],
        head=f"<script>{script}</script>",
        max_file_size=max_upload_bytes,
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        show_error=False,
        ssr_mode=False,
    )
