"""The pieces of the page. Each table and figure is also written as a file."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from netrep.io.spreadsheets import write_csv
from netrep.report.style import as_svg

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in '[]*"'},  # or the \\ before them would take them
}
HEADINGS = {
    name: name.replace("_", " ") for name in ("test_set", "in_training", "episodes_alarmed")
}
NUMBER = re.compile(r"[-+\d][-+\d.,% ()±]*(to [-+\d.%)]+)?|missing|not run|")


@dataclass
class Section:
    """A heading with what stands below it. A folded one opens with a click."""

    title: str
    folder: Path
    prefix: str = ""  # of its files' names
    is_folded: bool = False
    blocks: list[Any] = field(default_factory=list)

    def section(self, title: str, prefix: str = "", is_folded: bool = False) -> "Section":
        self.blocks.append(Section(title, self.folder, self.prefix + prefix, is_folded))
        return self.blocks[-1]

    def text(self, sentence: str) -> None:
        self.blocks.append({"text": sentence})

    def items(self, sentences: list[str]) -> None:
        self.blocks.append({"sentences": sentences})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        svg, file = as_svg(figure), f"figures/{self.prefix}{name}.svg"
        self._path(file).write_bytes(svg)
        width = round(96 * figure.get_figwidth())
        self.blocks.append(
            {
                "svg": base64.b64encode(svg).decode(),
                "width": width,
                "caption": caption,
                "file": file,
            }
        )

    def table(self, name: str, table: pl.DataFrame, caption: str) -> None:
        file = f"tables/{self.prefix}{name}"
        write_csv(table, self._path(f"{file}.csv"))
        table = table.rename(lambda name: HEADINGS.get(name, name))
        rows = [list(map(_cell, row)) for row in table.iter_rows()]
        numeric = [all(NUMBER.fullmatch(row[at]) for row in rows) for at in range(table.width)]
        lines = [" & ".join(map(latex, row)) + r" \\" for row in [table.columns, *rows]]
        layout = "".join("r" if is_number else "l" for is_number in numeric)
        body = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", lines[0], r"\hline", *lines[1:]]
        self._path(f"{file}.tex").write_text(
            "\n".join([*body, r"\hline", "\\end{tabular}\n"]), "utf-8"
        )
        self.blocks.append(
            {
                "header": table.columns,
                "rows": rows,
                "numeric": numeric,
                "caption": caption,
                "file": f"{file}.csv, .tex",
            }
        )

    def _path(self, file: str) -> Path:
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / file


def latex(text: str) -> str:
    return "".join(LATEX.get(sign, sign) for sign in " ".join(text.split()))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return "missing" if value is None else f"{value:,}" if isinstance(value, int) else value
