"""Writes grader/grading/api_changes.py: the names that some releases have and others lack.

    python scripts/list_api_changes.py OLD/bin/python ... NEW/bin/python

Each Python must have NumPy, SciPy, pandas, scikit-learn and matplotlib.
Each of them runs this file too, so it keeps to what Python 3.7 understands.
"""

from __future__ import annotations

import importlib
import inspect
import json
import platform
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path
from typing import Any

# The modules and classes that numerical coursework uses. A colon comes before a class.
OWNERS = {
    "python": """builtins builtins:int builtins:float builtins:str builtins:list builtins:dict
        builtins:set collections collections:Counter copy csv dataclasses datetime fractions
        functools heapq bisect itertools math operator os.path pathlib:Path random re statistics
        time typing warnings""",
    "numpy": """numpy numpy:ndarray numpy:float64 numpy:matrix numpy.linalg numpy.random
        numpy.random:Generator numpy.fft""",
    "scipy": """scipy scipy.cluster.vq scipy.integrate scipy.interpolate scipy.io scipy.linalg
        scipy.misc scipy.ndimage scipy.optimize scipy.signal scipy.sparse scipy.sparse:csr_matrix
        scipy.sparse.linalg scipy.spatial.distance scipy.special scipy.stats""",
    "pandas": """pandas pandas:DataFrame pandas:Series pandas:Index pandas:Timestamp
        pandas.api.types pandas.core.groupby:DataFrameGroupBy pandas.core.groupby:SeriesGroupBy""",
    "sklearn": """sklearn sklearn.base sklearn.cluster sklearn.datasets sklearn.decomposition
        sklearn.ensemble sklearn.feature_extraction.text sklearn.impute sklearn.linear_model
        sklearn.manifold sklearn.metrics sklearn.mixture sklearn.model_selection
        sklearn.naive_bayes sklearn.neighbors sklearn.neural_network sklearn.pipeline
        sklearn.preprocessing sklearn.preprocessing:OneHotEncoder
        sklearn.preprocessing:PolynomialFeatures sklearn.feature_extraction.text:CountVectorizer
        sklearn.feature_extraction.text:TfidfVectorizer sklearn.svm sklearn.tree sklearn.utils""",
    "matplotlib": "matplotlib.cm matplotlib.pyplot",
}
# A name is listed if a release from here on lacks it, since the grader may be run on that.
OLDEST_SUPPORTED = {
    "python": (3, 10),
    "numpy": (2, 0),
    "scipy": (1, 13),
    "pandas": (2, 2),
    "sklearn": (1, 4),
    "matplotlib": (3, 8),
}
TARGET = Path(__file__).resolve().parent.parent / "grader/grading/api_changes.py"


def survey() -> dict[str, Any]:
    """Each library's version here, and the parameters of each public name that it has."""
    warnings.simplefilter("ignore")
    found = {}
    for library, owners in OWNERS.items():
        version = platform.python_version()
        if library != "python":
            version = importlib.import_module(library).__version__
        members = {}
        for owner in owners.split():
            members.update(members_of(owner))
        found[library] = {"version": version, "members": members}
    return found


def members_of(owner: str) -> dict[str, list[str] | None]:
    module, _, class_name = owner.partition(":")
    try:
        holder: Any = importlib.import_module(module)
    except ImportError:
        return {}
    if class_name:
        holder = getattr(holder, class_name, None)
    members = {}
    for name in dir(holder):
        try:
            member = getattr(holder, name)
        except Exception:  # It is listed only in order to say that it has gone.
            continue
        if name.startswith("_") or (inspect.ismodule(member) and owner != "numpy"):
            continue  # Most modules are there only because the owner imported them.
        members[f"{class_name or module}.{name}"] = parameters_of(member)
    return members


def parameters_of(member: Any) -> list[str] | None:
    if hasattr(member, "nin"):  # Only recent ufuncs list their parameters.
        return None
    try:
        parameters = inspect.signature(member).parameters.values()
    except (TypeError, ValueError):
        return None
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def changes(library: str, surveys: list[dict[str, Any]]) -> list[str]:
    """What some release has, and a supported one lacks."""
    releases, supported = [], []
    for one in surveys:
        releases.append(one[library]["members"])
        if tuple(map(int, one[library]["version"].split(".")[:2])) >= OLDEST_SUPPORTED[library]:
            supported.append(one[library]["members"])
    changed = set()
    for name in set().union(*releases):
        if any(name not in release for release in supported):
            changed.add(name)
        known = [release[name] or [] for release in releases if release.get(name) is not None]
        recent = [release.get(name) for release in supported]
        for parameter in set().union(*known):
            if any(listed is not None and parameter not in listed for listed in recent):
                changed.add(f"{name.rpartition('.')[2]}({parameter})")
    return sorted(changed)


def main(pythons: list[str]) -> None:
    surveys = [json.loads(subprocess.check_output([python, __file__])) for python in pythons]
    lines = ['"""Written by scripts/list_api_changes.py. Do not edit it by hand."""', ""]
    lines += ["# The releases that were compared.", "RELEASES = {"]
    for library in OWNERS:
        versions = " ".join(dict.fromkeys(one[library]["version"] for one in surveys))
        lines.append(f'    "{library}": "{versions}",')
    lines += ["}", "# The modules and classes that were compared.", 'OWNERS = """']
    owners = [owner.rpartition(":")[2] for owner in " ".join(OWNERS.values()).split()]
    lines += [textwrap.fill(" ".join(owners), 100), '"""']
    lines += ["# Each `owner.name` and `function(parameter)` that has come or gone."]
    lines.append("CHANGED = {")
    for library in OWNERS:
        names = changes(library, surveys)
        text = textwrap.fill(" ".join(names), 100, break_long_words=False)
        lines.append(f'    "{library}": """\n{text}\n""",')
    TARGET.write_text("\n".join([*lines, "}", ""]), "utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1:])
    else:
        print(json.dumps(survey()))
