"""Write the tables into their page, and draw the plot."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.lyu.trial import DEFAULT, Table

# table, metric, title, x label, and the rows for the baseline, the paper's method and the default
PANELS = (
    (
        "3.6",
        "RMSE",
        "Table 3.6: SRDF, spammers replaced",
        "labels an item",
        ("median", "median, replaced and de-biased", f"{DEFAULT}, spammers replaced"),
    ),
    ("4.5", "accuracy", "Table 4.5: ITSC-TD", "biased workers", ("majority", "itsc-td", DEFAULT)),
    (
        "6.2",
        "accuracy",
        "Table 6.2: SWF-TD, replenished",
        "spammers",
        ("majority", "swf-td, replenished", DEFAULT),
    ),
)
LINES = (
    ("median or majority", "#777777"),
    ("the paper's method", "#d55e00"),
    ("default", "#0072b2"),
)


def grid(table: Table, metric: str) -> str:
    """Return one metric as a Markdown table, with the paper's figures in brackets."""
    digits = 2 if metric in ("RMSE", "deviation") or len(table.columns) > 5 else 3

    def cell(row: str, column: str) -> str:
        paper = table.paper(metric, row, column)
        return f"{table.here(metric, row, column):.{digits}f}" + (f" ({paper})" if paper else "")

    lines = [[metric[0].upper() + metric[1:], *table.columns], ["---"] * (len(table.columns) + 1)]
    for row in table.rows:
        name = f"**{row}**" if row.startswith(DEFAULT) else row
        lines.append([name, *(cell(row, column) for column in table.columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def markdown(table: Table) -> str:
    """Return the first metric in full view, and the others folded."""
    first, *others = table.printed
    folded = [
        f"\n<details><summary>{metric}</summary>\n\n{grid(table, metric)}\n</details>\n"
        for metric in others
    ]
    return grid(table, first) + "".join(folded)


def rewrite(page: Path, tables: list[Table]) -> None:
    """Replace what stands between each table's two markers."""
    text = page.read_text(encoding="utf-8")
    for table in tables:
        marked = rf"(<!-- table {re.escape(table.name)} -->\n).*?(<!-- end -->)"
        text, found = re.subn(marked, rf"\g<1>{markdown(table)}\n\g<2>", text, flags=re.DOTALL)
        if found != 1:
            raise SystemExit(f"{page} needs one '<!-- table {table.name} -->' marker")
    page.write_text(text, encoding="utf-8")


def draw(path: Path, tables: list[Table]) -> None:
    by_name = {table.name: table for table in tables}
    figure, panels = plt.subplots(1, len(PANELS), figsize=(12, 4), layout="constrained")
    for axes, (name, metric, title, across, rows) in zip(panels, PANELS, strict=True):
        table = by_name[name]
        places = [int(re.split("[% ]", column)[0]) for column in table.columns]
        for row, (label, colour) in zip(rows, LINES, strict=True):
            here = [table.here(metric, row, column) for column in table.columns]
            axes.plot(places, here, "o-", color=colour, label=f"{label}, here", markersize=4)
            if row in table.printed[metric]:
                paper = [float(table.paper(metric, row, column)) for column in table.columns]
                axes.plot(places, paper, ":", color=colour, label=f"{label}, as printed")
        lower = metric == "RMSE"
        axes.set(title=title, xlabel=across if lower else f"{across}, %", xticks=places)
        axes.set(
            ylabel="RMSE (lower is better)" if lower else metric, ylim=(0, None if lower else 1.02)
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=110)
