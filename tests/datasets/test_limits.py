"""Awkward sizes finish, or are refused, within a cap on memory. benchmarks/limits.py times them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import ROOT

STUDY = """
import os, re, sys, threading, time
from conftest import one_study, run_study, table
from netrep.errors import NetrepError

def watch():  # a limit on the address space would also count what libraries merely reserve
    # Not `ru_maxrss`, which starts from the size of the process that started this one.
    while int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) < 1_000_000:
        time.sleep(0.02)
    print("It took more than 1 GB.", flush=True)
    os._exit(1)

threading.Thread(target=watch, daemon=True).start()
try:
    (row,) = run_study(one_study(table("t.csv"), classifiers="naive-bayes", task=sys.argv[1]))
    print(row["n_test"], "test rows")
except NetrepError as error:
    print(error)
"""


def outcome(task="binary"):
    script = f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n{STUDY}"
    result = subprocess.run([sys.executable, "-c", script, task], capture_output=True, text=True)
    return result.stdout or result.stderr


def numbers(rows, columns, classes=2):
    values = np.random.default_rng(0).integers(1000, size=(rows, columns))
    names = [f"a_rather_long_name_of_column_{at}" for at in range(columns)]
    kind = pl.int_range(pl.len()) % classes
    label = pl.when(kind == 0).then(pl.lit("normal")).otherwise(pl.format("c{}", kind))
    return pl.DataFrame(values, names).with_columns(label=label)


def test_a_wide_table_finishes(here):
    numbers(400, 5000).write_csv("t.csv")
    assert outcome() == "80 test rows\n"


@pytest.mark.parametrize("place", [0, 1, 200])
def test_megabytes_of_blank_lines_change_nothing(here, place):
    lines = numbers(400, 80).write_csv().splitlines(keepends=True)
    Path("t.csv").write_text("".join([*lines[:place], "\n" * 4_000_000, *lines[place:]]))
    assert outcome() == "80 test rows\n"


@pytest.mark.parametrize(("classes", "task"), [(5000, "binary"), (1000, "multiclass")])
def test_many_classes_finish(here, classes, task):
    numbers(10 * classes, 4, classes).write_csv("t.csv")
    assert outcome(task) == f"{2 * classes} test rows\n"


def test_what_is_past_a_limit_is_refused(here):
    numbers(50_000, 4, 5000).write_csv("t.csv")
    assert "5,000 classes, and a multiclass task takes 1,000" in outcome("multiclass")
    numbers(3, 30_000).write_csv("t.csv")
    assert "30,001 columns, and netrep takes 20,000" in outcome()
    Path("t.csv").write_text(numbers(300, 500).write_csv() + "1\n" * 2_000_000)
    assert "far fewer cells than its 501 columns" in outcome()
