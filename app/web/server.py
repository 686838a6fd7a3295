"""Put the page together and serve it."""

from pathlib import Path

import gradio as gr

from app.web.caption_tab import caption_tab
from app.web.loading import Models, loading_banner
from core import StudioError
from core.images import MAX_BYTES
from core.runtime import resolve_device

STATIC = Path(__file__).parent / "static"
_SCRIPTS = ("elements.js", "heatmap.js", "viewer.js", "photo-sources.js", "steering.js")
_HOUR = 3600


def build_page(models: Models) -> gr.Blocks:
    with gr.Blocks(title="Caption Studio", analytics_enabled=False, delete_cache=(_HOUR, 24 * _HOUR)) as page:
        gr.HTML(
            "<h1>Caption Studio</h1><p>Caption any photo, see where each word came from, and steer it.</p>",
            elem_id="masthead",
        )
        loading_banner(page, models)
        with gr.Tabs(), gr.Tab("Caption"):
            caption_tab(models)
    return page


def launch(page: gr.Blocks, host: str, port: int | None, open_browser: bool = False) -> str:
    """Start serving in the background, and return the address."""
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
    try:
        _, address, _ = page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            theme=theme,
            css_paths=[STATIC / "studio.css", STATIC / "steering.css"],
            head=f"<script>{script}</script>",
            favicon_path=STATIC / "icon.svg",
            max_file_size=MAX_BYTES,
            state_session_capacity=200,
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            share=False,
            ssr_mode=False,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise StudioError(f"Cannot listen on {host}:{port}. Is the port in use? Choose another with --port") from error
    return address


def run_server(host: str, port: int, model: str, device: str, open_browser: bool) -> None:
    models = Models(model, resolve_device(device))
    page = build_page(models)
    print(f"Caption Studio is at {launch(page, host, port, open_browser)}", flush=True)
    models.load_in_background()
    page.block_thread()
