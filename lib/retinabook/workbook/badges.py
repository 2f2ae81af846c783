"""The marks around the Colab badges in the notebooks and the README."""

import re

START, END = "<!-- colab -->", "<!-- /colab -->"
MARKED = re.compile(f"^{START}$.*?^{END}$", re.DOTALL | re.MULTILINE)


def marked(text: str) -> str:
    return f"{START}\n\n{text}\n\n{END}"
