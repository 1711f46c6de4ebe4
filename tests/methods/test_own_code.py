"""A user's own methods: which edits run them again, and which code scores with them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import BEST, invoke, one_study, read_metrics, run_study, table, toy_table
from conftest import netrep as command

import netrep
from netrep.errors import NetrepError

PLAN = """
from netrep.config.schema import load_config
from netrep.planning.plan import Plan
dataset = {"format": "table", "files": "t.csv", "labels": {"from": "column"}}
study = {"datasets": "own", "representations": "handcrafted", "classifiers": ["mine", "qda"]}
config = {"datasets": {"own": dataset}, "studies": {"s": study}}
config["methods"] = {"mine": {"import": %r}}
print(*Plan(load_config(config)).study("s").models)
"""
# What setuptools adds to Python for an editable install.
FINDER = """
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "kit":
            return importlib.util.spec_from_file_location(name, %r)
sys.meta_path.append(Finder)
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


KIT = {"far/kit/__init__.py": "from .deep import X\n", "far/kit/deep.py": "from . import consts\n"}
WAYS = {
    "from the top": ({"mine.py": "import lib.a", "lib/a.py": "from lib.consts import X"}, "lib"),
    "upwards": ({"mine.py": "import lib.b.a", "lib/b/a.py": "from ..consts import X"}, "lib"),
    "in a function": ({"mine.py": "def f():\n from lib import consts"}, "lib"),
    "on the path": (KIT | {"mine.py": "import kit"}, "far/kit"),
    "as a module": (KIT, "far/kit"),
    "editable": (KIT | {"mine.py": "import kit"}, "far/kit"),
}


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_a_helper_reaches_its_method_however_it_is_imported(here, way):
    files, folder = WAYS[way]
    write(files | {"site/sitecustomize.py": FINDER % str(here / "far/kit/__init__.py")})
    toy_table("t.csv")
    environment = os.environ.copy()
    path = {"on the path": "far", "as a module": "far", "editable": "site"}.get(way, "none")
    environment["PYTHONPATH"] = f"{here / path}:{environment.get('PYTHONPATH', 'none')}"
    script = PLAN % ("kit:Mine" if way == "as a module" else "mine.py:Mine")
    names = []
    for text in "X = 1", "X = 1  # a remark", "X = 2":
        write({f"{folder}/consts.py": text})
        said = subprocess.check_output([sys.executable, "-P", "-c", script], env=environment)
        names.append(said.split())
    assert names[0] == names[1]
    assert [old == new for old, new in zip(*names[1:], strict=True)] == [False, True]


FIXED = """
import numpy as np
from sklearn.base import BaseEstimator
%s

class Mine(BaseEstimator):
    def fit(self, X, y):
        return self

    def decision_function(self, X):
        import helper
        return helper.SIGN * X[:, 0]
"""


def test_an_edit_to_a_module_that_only_the_run_finds_fits_the_model_again(here):
    toy_table("t.csv")
    write({"mine.py": FIXED % "import sys; sys.path.insert(0, 'common')"})
    config = one_study(table("t.csv"), classifiers="mine") | {
        "methods": {"mine": {"import": "mine.py:Mine"}}
    }
    areas = []
    for sign in 1, -1:
        write({"common/helper.py": f"SIGN = {sign}"})
        assert command(here, "run", config=config).returncode == 0
        areas.append(float(read_metrics(here, "s")[0]["roc_auc"]))
    assert areas[0] == pytest.approx(1 - areas[1]) and areas[0] > 0.9
    assert "Nothing to be done" in command(here, "run", config=config).stderr


def test_two_files_of_one_name_each_score_their_own_step_with_their_own_helpers(here):
    toy_table("t.csv")
    for folder, sign in ("ann", 1), ("bob", -3):
        write({f"{folder}/mine.py": FIXED % "", f"{folder}/helper.py": f"SIGN = {sign}"})
    methods = {name: {"import": f"{name}/mine.py:Mine"} for name in ("ann", "bob")}
    methods["both"] = {"base": "hybrid", "params": {"members": ["ann", "bob"]}}
    config = one_study(table("t.csv", test={"t": "new.csv"}), classifiers=["both", "ann", "bob"])
    toy_table("new.csv", 50, 1)
    assert command(here, "run", config=config | {"methods": methods}).returncode == 0
    for row in read_metrics(here, "s"):
        netrep.Model(row["model"]).export(f"{row['classifier']}.netrep")
        model = netrep.Model(f"{row['classifier']}.netrep", ["bob/mine.py", "ann/mine.py"])
        expected = 2 * np.load(Path(row["model"], "t.npy"))[:, 1]
        np.testing.assert_allclose(model.score("new.csv")["score"], expected, atol=1e-5)

    with pytest.raises(NetrepError, match=r"--trust bob/mine\.py"):
        netrep.Model("both.netrep", ["ann/mine.py"]).score("new.csv")
    wrong = "score", "ann.netrep", "new.csv", "-o", "s.csv", "--trust", "bob/mine.py"
    with pytest.raises(
        NetrepError, match=r"not the code that this model was trained with \(helper"
    ):
        invoke(*wrong)
    invoke(*wrong, "--allow-changed-code")
    shutil.move("ann", "moved")
    assert len(netrep.Model("ann.netrep", ["moved/mine.py"]).score("new.csv")) == 50


WRAPPER = """
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

def Wrapper():
    return make_pipeline(KBinsDiscretizer(encode="ordinal"), SGDClassifier(random_state=0))
"""


@pytest.mark.parametrize(
    ("method", "trust"),
    [
        ({"import": "sklearn.linear_model:SGDClassifier"}, ["sklearn"]),
        ({"import": "sklearn.calibration:CalibratedClassifierCV"}, ["sklearn"]),
        ({"import": "sklearn.ensemble:GradientBoostingClassifier"}, ["scikit-learn"]),
        ({"import": "sklearn.neighbors:KNeighborsClassifier"}, ["sklearn"]),
        ({"import": "wrapper.py:Wrapper"}, ["wrapper.py"]),
        ({"base": "knn", "params": {"algorithm": "kd_tree"}}, []),
        ({"base": "knn", "params": {"algorithm": "ball_tree", "weights": "distance"}}, []),
        ({"base": "mlp", "params": {"solver": "adam", "max_iter": 5}}, []),
        ({"base": "svm", "params": {"gamma": "scale"}}, []),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_whatever_trains_can_be_scored(here, method, trust):
    write({"wrapper.py": WRAPPER})
    toy_table("t.csv")
    toy_table("new.csv", 50, 1)
    config = one_study(table("t.csv", test={"t": "new.csv"}), classifiers="mine")
    (row,) = run_study(config | {"methods": {"mine": method}})
    predicted = netrep.Model(BEST, trust).score("new.csv")["prediction"] == "attack"
    assert predicted.to_list() == np.load(Path(row["model"], "t.npy")).argmax(1).tolist()
    if trust:
        with pytest.raises(NetrepError, match="add: --trust"):
            netrep.Model(BEST).score("new.csv")


TWINS = """
from torch import nn
from netrep.networks.base import Network

class Twins(Network):
    def __init__(self, shape, outputs):
        super().__init__(shape, outputs)
        for name in %s:
            setattr(self, name, nn.Linear(shape.size, shape.size))
        self.head = nn.Linear(shape.size, outputs)

    def encode(self, rows):
        return self.second(self.first(rows).relu())
"""


def test_weights_go_to_their_layers_by_name(here):
    from netrep.classifiers.neural import Neural

    X = toy_table("t.csv").select(pl.col(pl.Float64)).to_numpy().astype(np.float32)
    y = (X[:, 0] > 1).astype(int)
    for name, layers in ("a", "first second"), ("b", "second first"), ("c", "first other"):
        Path(f"{name}.py").write_text(TWINS % layers.split())
    fitted = Neural("a.py:Twins", {"initialiser": "he-normal", "epochs": 1}).fit(X, y, (X, y))
    expected = fitted.predict_proba(X)
    np.testing.assert_array_equal(
        fitted.set_params(network="b.py:Twins").predict_proba(X), expected
    )
    with pytest.raises(NetrepError, match="weights do not fit"):
        fitted.set_params(network="c.py:Twins").predict_proba(X)


AWKWARD = r'''
class A:
    async def f(self, x, /, *, y=u"\U0001fae8", z=b"") -> None:
        """Words."""
        return f"{x!r:>{y}} a" "b" f"{z=}{x:{y}}{{", f"", 0, False, None, 0.0, ..., lambda: ()
'''


def test_the_hash_of_code_is_the_same_in_every_python(here):
    Path("awkward.py").write_text(AWKWARD)
    script = """
import pathlib
import netrep
from netrep.methods.syntax import parse
for path in pathlib.Path("awkward.py"), *sorted(pathlib.Path(netrep.__file__).parent.rglob("*.py")):
    print(parse(path)[0])
"""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    pythons = [
        *pyenv.glob("versions/3.1[1-9].*/bin/python"),
        *Path("/usr/bin").glob("python3.1[1-9]"),
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(netrep.__file__).parents[1])}
    versions = {subprocess.check_output([p, "-V"], text=True).split(".")[1]: p for p in pythons}
    if len(versions) < 2:
        pytest.skip("it needs two versions of Python from 3.11 on")
    said = {subprocess.check_output([p, "-c", script], env=environment) for p in versions.values()}
    assert len(said) == 1
