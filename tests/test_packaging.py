"""What `mlflow run` installs is what the package declares."""

import tomllib

import yaml
from packaging.requirements import Requirement


def test_conda_pins_every_dependency_to_a_version_that_is_allowed(root):
    declared = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = yaml.safe_load((root / "conda.yaml").read_text())["dependencies"][-1]["pip"]
    pins = [Requirement(line) for line in lines if "==" in line.partition(";")[0]]
    for dependency in map(Requirement, declared):
        versions = [str(pin.specifier).removeprefix("==") for pin in pins if pin.name == dependency.name]
        assert any(version in dependency.specifier for version in versions), dependency
