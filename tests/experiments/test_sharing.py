import numpy as np

from straddled.data.dataset import Dataset
from straddled.experiments.executor import Executor
from straddled.experiments.executor.placement import Placement
from straddled.experiments.sharing import SHARED_FROM
from straddled.experiments.tasks import Training
from straddled.initializers.registry import resolve
from straddled.training.recipe import Recipe


def test_workers_map_one_copy_of_a_large_split():
    data = Dataset.of(np.random.default_rng(0).integers(256, size=(SHARED_FROM // 100, 100), dtype=np.uint8))
    tasks = [Training(Recipe(resolve("straddled")), run) for run in range(2)]

    def looks_at(task):
        return lambda data, watch: (str(task.split(data).train.filename), float(task.split(data).train[7, 7]))

    with Executor(data, Placement(2)) as executor:
        for _ in range(6):
            executor.submit(looks_at(tasks[0]))
        [(path, value)] = {event.value for event in executor.events()}
        assert value == tasks[0].split(data).train[7, 7]
        executor.submit(looks_at(tasks[1]))
        executor.submit(looks_at(tasks[1]))
        [(other, _)] = {event.value for event in executor.events()}
        assert other != path
