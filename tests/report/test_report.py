import csv
import shutil
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from conftest import one_study, plan_of, run_study, table, toy_table
from playwright.sync_api import sync_playwright

from netrep.report.build import write_study
from netrep.report.page import latex

AWKWARD = ["<b>", "=1+1", "a_b&c", "$x^2$ 50%", "_first", "<script>alert(1)</script>"]
FILE = "<i>=2_&.csv"
FOLDER = Path("results/studies/s")


def reported(config):
    run_study(config)
    write_study(plan_of(config)[1])
    return (FOLDER / "report.html").read_text()


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        name = pl.lit(pl.Series(AWKWARD)).gather(pl.int_range(pl.len()) % len(AWKWARD))
        label = pl.when(label="dos").then(name).otherwise("label")
        toy_table("t.csv", 900).with_columns(label=label).rename({"size": "<u>"}).write_csv(FILE)
        config = one_study(
            table(FILE),
            datasets=["own", "other"],
            representations=["handcrafted", "dca+minmax"],
            classifiers=["qda", "extra-trees"],
            task="multiclass",
            trials=2,
            epochs=2,
            published="naseer-2018",
        )
        config["datasets"]["other"] = table("t.csv")
        reported(config)
    return folder / FOLDER


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs chromium")
def test_the_page_loads_in_a_browser_with_no_errors_or_requests_and_names_stay_text(awkward):
    quiet = "--disable-background-networking --disable-component-update --disable-sync".split()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, events = browser.new_page(), []
        for kind in "console", "pageerror", "dialog", "requestfailed":
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: events.append(request.url[:5]))
        page.goto((awkward / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert set(events) <= {"file:", "data:"}
        assert events.count("file:") == 1
        assert len(widths) == len(list(awkward.rglob("*.svg"))) > 20
        assert min(widths) > 0
        assert page.locator("b, i, u, script").count() == 0
        assert {*AWKWARD, FILE} <= set(page.locator("td").all_text_contents())
        assert page.locator("h2").first.text_content() == "Findings"
        assert "not run" in page.content()


def test_names_stay_text_in_figures_csv_and_latex(awkward):
    for name in "maps", "confusion-handcrafted":
        svg = ElementTree.parse(awkward / f"report/figures/own/strict-{name}.svg")
        assert set(AWKWARD) <= set(svg.getroot().itertext())
    for path in awkward / "recalls.csv", awkward / "report/tables/own/strict-recall-by-class.csv":
        cells = {cell for row in csv.reader(path.read_text().splitlines()) for cell in row}
        assert {"<b>", "'=1+1", "a_b&c"} <= cells
        assert "=1+1" not in cells
    tex = (awkward / "report/tables/own/strict-recall-by-class.tex").read_text()
    for text in r"\textless{}b\textgreater{}", r"a\_b\&c", r"\$x\textasciicircum{}2\$ 50\%":
        assert f" & {text} & " in tex
    assert latex("[1] \\input{x}\n") == r"{[}1{]} \textbackslash{}input\{x\}"


def test_one_model_reads_well(here):
    toy_table("t.csv")
    page = reported(one_study(table("t.csv")))
    assert "On own, the only model is handcrafted with extra-trees." in page
    assert "runner-up" not in page


def test_both_protocols_show_how_much_the_paper_inflates(here):
    frame = toy_table("t.csv", 1500).drop("size", "service")
    attacker = pl.when(label="dos").then(666).otherwise(50_000)
    frame.with_columns(src_port=attacker + pl.int_range(pl.len()) % 50).write_csv("t.csv")
    page = reported(one_study(table("t.csv"), protocol="both"))
    strict, paper = pl.read_csv(FOLDER / "metrics.csv").iter_rows(named=True)
    assert (strict["macro_f1"] < 0.6, paper["macro_f1"], paper["rank"]) == (True, 1, 1)
    assert f"test macro-F1 by {1 - strict['macro_f1']:+.3f} on average" in page
    assert (FOLDER / "best/own").resolve() == Path(strict["model"]).resolve()
