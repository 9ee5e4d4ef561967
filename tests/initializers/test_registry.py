import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import straddled
from straddled.initializers import registry
from straddled.initializers.registry import describe, resolve, resolve_all


@pytest.fixture
def scratch_registry(monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))


@pytest.mark.parametrize("name", straddled.names())
def test_every_initializer_conforms(name):
    straddled.check_initializer(name)


@pytest.mark.parametrize(
    ("draw", "broken"),
    [
        (lambda self, shape, rng: np.random.rand(*shape.axes), "randomness"),
        (lambda self, shape, rng: np.full(shape.axes, np.nan), "finite"),
        (lambda self, shape, rng: np.ones(shape.axes).T, "shape"),
    ],
)
def test_conformance_names_the_broken_rule(scratch_registry, draw, broken):
    straddled.register("faulty")(type("Faulty", (), {"draw": draw}))
    with pytest.raises((AssertionError, straddled.StraddledError), match=broken):
        straddled.check_initializer("faulty")


def test_a_decorated_class_works_in_workers(scratch_registry):
    @straddled.register("flat")
    class Flat:
        level: float = 0.5

        def draw(self, shape, rng):
            return np.full(shape.axes, self.level)

    rows = np.random.default_rng(0).random((20, 3))
    summary = straddled.compare(rows, initializers="flat:level=0.25", runs=1, epochs=1)
    assert (summary.best.results[0].initial.layers[0].kernel == 0.25).all()


def test_a_taken_name_is_refused(scratch_registry):
    with pytest.raises(straddled.StraddledError, match="already"):
        straddled.register("straddled")(type("Other", (), {"draw": lambda self, shape, rng: 0}))


def test_entry_points_are_found_and_a_broken_one_harms_no_other(tmp_path):
    (tmp_path / "theirs.py").write_text(
        "import numpy\nclass Sevens:\n    'All sevens.'\n"
        "    def draw(self, shape, rng): return numpy.full(shape.axes, 7)"
    )
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[straddled.initializers]\nsevens = theirs:Sevens\nbroken = absent:Class\n")
    listed = subprocess.check_output(["straddled", "list"], env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True)
    assert "sevens\n  All sevens." in listed
    assert "'broken' failed to load" in listed
    assert "gain=1.0" in listed


@given(
    gain=st.floats(1e-6, 1e6),
    shuffle=st.floats(0, 1),
    repeat=st.booleans(),
    scaling=st.sampled_from(["none", "fan_in", "even"]),
)
def test_the_text_form_reads_back(**options):
    start = resolve("straddled", **options)
    assert resolve(describe(start)) == start


@given(st.text("straddledgain:=,.-01e "))
def test_any_text_resolves_or_is_refused_in_words(text):
    for candidate in (text, f"straddled:{text}", f"straddled:gain={text}"):
        try:
            assert all(resolve(describe(start)) == start for start in resolve_all(candidate))
        except straddled.StraddledError as error:
            assert str(error).endswith((".", "?"))


def test_sets_expand_and_repeats_collapse():
    assert len(resolve_all("paper,straddled,straddled:gain=1")) == 8
    assert [describe(start) for start in resolve_all("all")] == straddled.names()


def test_import_and_help_load_no_heavy_library():
    heavy = {"mlflow", "optuna", "torch", "keras", "numba", "pandas", "scipy", "sklearn"}
    code = "import sys, straddled, straddled.cli; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
