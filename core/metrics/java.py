"""Run one of pycocoevalcap's Java programs, with a deadline."""

import shutil
import subprocess
from collections.abc import Sequence

from core.errors import MetricError

SECONDS_TO_START = 120
_SAME_EVERYWHERE = ("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8")


def run_java(metric: str, arguments: Sequence[str], seconds: float, text: str = "") -> str:
    if not (java := shutil.which("java")):
        raise MetricError(f"{metric} needs Java, and there is no java on PATH")
    command, deadline = [java, *_SAME_EVERYWHERE, *arguments], SECONDS_TO_START + seconds
    try:
        done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=deadline, check=True)
    except subprocess.TimeoutExpired:
        raise MetricError(f"{metric}'s program gave no answer in {deadline:.0f} s, and was stopped") from None
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().splitlines()
        cause = next((line for line in said if "Exception" in line), " ".join(said))
        raise MetricError(f"{metric}'s program failed: {cause[:300]}") from None
    return done.stdout.decode(errors="replace")
