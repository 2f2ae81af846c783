"""Write the project's address into the notebooks, and Colab badges into them and the README.

make address URL=https://github.com/OWNER/REPOSITORY
"""

import argparse
import json
import re
from pathlib import Path

import nbformat

from retinabook.workbook.badges import END, MARKED, START, marked

ROOT = Path(__file__).resolve().parents[1]
COLAB = "https://colab.research.google.com"
GITHUB = re.compile(
    r"https://github\.com/(?P<repository>[A-Za-z0-9-]+/(?!\.+(?:/|@|$))[\w.-]+?)(?:\.git)?/?(?:@(?P<ref>[\w./-]+))?",
    re.ASCII,
)
PROJECT = re.compile(r"""^PROJECT = (["']).*?\1""", re.MULTILINE)


def addressed(url: str, root: Path) -> dict[Path, str]:
    """The new text of each file. Nothing is written, so that a fault leaves every file as it was."""
    if not (address := GITHUB.fullmatch(url)):
        raise ValueError(
            f"'{url}' is not the address of a GitHub repository, and Colab's badges exist only for those. Write "
            "https://github.com/OWNER/REPOSITORY, with @BRANCH or @TAG if wanted. For any other host, set "
            "PROJECT in each notebook yourself."
        )
    repository, ref = address["repository"], address["ref"]
    project = f"https://github.com/{repository}" + (f"@{ref}" if ref else "")
    texts, rows = {}, ["| Notebook | |", "|---|---|"]
    for path in sorted(root.glob("notebooks/*.ipynb")):
        link = f"{COLAB}/github/{repository}/blob/{ref or 'main'}/notebooks/{path.name}"
        badge = f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]({link})"
        texts[path] = _notebook(path, project, badge)
        rows.append(f"| `{path.stem}` | {badge} |")
    readme = root / "README.md"
    texts[readme], places = MARKED.subn(marked("\n".join(rows)), readme.read_text(encoding="utf-8"))
    if places != 1:
        raise ValueError(f"README.md must hold the lines {START} and {END} once, where the badges belong.")
    return texts


def _notebook(path: Path, project: str, badge: str) -> str:
    notebook = nbformat.read(path, as_version=4)
    tagged = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    if not tagged or not PROJECT.search(tagged[0].source) or notebook.cells[0].cell_type != "markdown":
        raise ValueError(f"{path.name} must open with text, and set PROJECT in a cell tagged 'parameters'.")
    tagged[0].source = PROJECT.sub(f"PROJECT = {json.dumps(project)}", tagged[0].source)
    opening = notebook.cells[0]
    opening.source = f"{MARKED.sub('', opening.source).rstrip()}\n\n{marked(badge)}"
    return nbformat.writes(notebook) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="https://github.com/OWNER/REPOSITORY, optionally with @BRANCH or @TAG")
    try:
        texts = addressed(parser.parse_args().url, ROOT)
    except ValueError as error:
        parser.exit(1, f"{error}\n")
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8", newline="\n")
    print(f"Addressed {len(texts) - 1} notebooks and README.md. Commit and push them.")


if __name__ == "__main__":
    main()
