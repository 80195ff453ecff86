"""The image compiles the engine when it is built, and cannot write its cache afterwards."""

import subprocess
import sys

from tests.deploy.manifests import DEPLOY, ROOT, environment

WORK = """
import gc
from numba.core.dispatcher import Dispatcher
from streamer.core.project import Project
from streamer.core.warm_up import warm_up
from tests.runtime.crowds import mixed, other_kinds

def builds():
    found = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    inner = {name for each in found for name in each.py_func.__code__.co_names}
    outer = (each for each in found if each.__name__ not in inner)  # the rest are built with these
    return {(each.__name__, str(kinds)) for each in outer for kinds in each.signatures}

warm_up(every_kind=True)
before, projects = builds(), {}
for event in [*mixed(items=60), *other_kinds(items=10)]:
    projects.setdefault(event.project, []).append(event)
for name, events in projects.items():
    project = Project(name)
    project.apply_many([*events, {"type": "erase", "worker": "w01"}])
    project.take_changes(), project.summary(), project.review()
    for rebuild in (False, True):
        Project.restore(project.snapshot(), events[-9:], rebuild=rebuild)
print(*sorted({name for name, _ in builds() - before}))
"""


def test_the_image_s_build_step_compiles_all_that_any_project_needs():
    assert "warm_up(every_kind=True)" in (DEPLOY / "Dockerfile").read_text()
    command = [sys.executable, "-c", WORK]
    done = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == ([], "")
