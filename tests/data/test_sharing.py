import numpy as np

from straddled.data.dataset import Dataset
from straddled.data.sharing import SHARED_FROM
from straddled.initializers.registry import resolve
from straddled.parallel.executor import Executor
from straddled.parallel.placement import Placement
from straddled.training.config import TrainingConfig
from straddled.training.tasks import TrainingTask


def test_workers_map_one_copy_of_a_large_split():
    data = Dataset.of(np.random.default_rng(0).integers(256, size=(SHARED_FROM // 100, 100), dtype=np.uint8))
    tasks = [TrainingTask(TrainingConfig(resolve("straddled")), run) for run in range(2)]

    def looks_at(task):
        return lambda data, callback: (str(task.split(data).train.filename), float(task.split(data).train[7, 7]))

    with Executor(data, Placement(2)) as executor:
        for _ in range(6):
            executor.submit(looks_at(tasks[0]))
        [(path, value)] = {event.value for event in executor.events()}
        assert value == tasks[0].split(data).train[7, 7]
        executor.submit(looks_at(tasks[1]))
        executor.submit(looks_at(tasks[1]))
        [(other, _)] = {event.value for event in executor.events()}
        assert other != path
