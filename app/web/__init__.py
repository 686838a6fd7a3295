"""The browser studio."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # read on import, before any Blocks can say so
