"""Which phases a command has left, and that they share one Ray."""

from contextlib import ExitStack, nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from aspectune.search.runners import local, tune
from aspectune.search.runners.connect import Connection
from aspectune.search.session import Phase, phases_of_finish, phases_of_sweep
from aspectune.search.state import attributes
from aspectune.search.state.final import FinishPlan

PLAN = FinishPlan(basis="", seconds=60, shares_budget=False, candidates=[], fold_count=0, more_texts="", after_trial=0)
AUTOS_PLAN = replace(PLAN, seconds=600, shares_budget=True)


@pytest.mark.parametrize(
    ("is_auto", "planned_for", "interrupted", "expected"),
    [
        (False, None, None, [(Phase.SEARCH, 600)]),
        (False, None, PLAN, [(Phase.SEARCH, 600), (Phase.FINISH, 60)]),
        (True, None, None, [(Phase.FINISH, 600)]),
        (True, 300, AUTOS_PLAN, [(Phase.FINISH, 600)]),
        (True, 600, AUTOS_PLAN, [(Phase.FINISH, 600)]),
        (True, 600, PLAN, [(Phase.FINISH, 60)]),
        (True, 600, None, []),
    ],
)
def test_a_resume_takes_up_the_phases_that_have_not_ended(start, is_auto, planned_for, interrupted, expected):
    driver = start(**{"budget.time": "10min", "finish.auto": is_auto})
    driver.study.write(attributes.AUTO_PLANNED_FOR, planned_for)
    driver.study.write(attributes.FINISH_PLAN, interrupted)
    assert [(phase, limit.seconds) for phase, limit in phases_of_sweep(driver.spec, driver.study, 0)] == expected


def test_an_interrupted_finish_keeps_its_time_and_its_stored_keys(start):
    study = start().study
    study.write(attributes.FINISH_PLAN, PLAN)
    assert [limit.seconds for seconds in (None, 5) for _, limit in phases_of_finish(study, seconds, 0)] == [60, 5]
    assert study.read(attributes.Attribute("finish_plan", dict)).keys() >= {"approaches", "is_autos"}


def test_ray_starts_once_unless_a_later_task_needs_more_cores(monkeypatch):
    starts = []
    monkeypatch.setattr(local, "local_ray", lambda cpus, gpus: nullcontext(starts.append(cpus)))
    monkeypatch.setattr(local, "resources_on", lambda machine, spec, inputs: spec.assigned)
    monkeypatch.setattr(tune, "ship", lambda *args, **options: None)
    monkeypatch.setattr(tune, "run_trials", lambda *args: None)
    with Connection() as ray:
        for cpus in (2, 2, 1, 4):
            assigned = SimpleNamespace(cpus=cpus, gpus=0, parallel=1)
            spec = SimpleNamespace(resources=SimpleNamespace(allows_gpu=False), storage=None, assigned=assigned)
            runner = ray.runner_at("local")
            runner.assign_resources(spec, SimpleNamespace(model_bytes=0))
            runner.run(driver=None, job=None)
            runner.run(driver=None, job=None)
    assert starts == [2, 4]


def test_ctrl_c_ends_ray_before_the_sweep_is_closed(monkeypatch):
    ray, stopped = ExitStack(), []
    ray.callback(stopped.append, True)
    monkeypatch.setattr(local, "local_ray", lambda cpus, gpus: ray)
    monkeypatch.setattr(tune, "ship", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        local.LocalRunner().run(driver=None, job=None)
    assert stopped
