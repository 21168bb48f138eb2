"""Runs shards on a `concurrent.futures` executor or on Spark."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from mithra._checks import whole
from mithra._errors import Error, invalid
from mithra._running import Progress, Running, Saved, Settings

#: A shard's work, given the settings to run under.
Task = Callable[[Settings], Any]

#: The jobs that Spark is given at once. An interrupt keeps the shards of those that have ended.
_SPARK_JOBS = 8


def is_cluster(backend: object) -> bool:
    """Whether it is an executor, or a session or a context of Spark's."""
    futures = sys.modules.get("concurrent.futures")
    if backend is None or type(backend).__module__ == "mithra._backends":
        return False
    return bool(futures and isinstance(backend, futures.Executor) or _spark(backend))


def _spark(cluster: Any) -> Any:
    context = getattr(cluster, "sparkContext", cluster)
    return context if hasattr(context, "parallelize") else None


def shards_for(cluster: Any, shards: int | None, checkpoint: Saved) -> int:
    """How many to cut a run into: enough for a slow worker not to hold up the rest."""
    if checkpoint is not None:
        rule = "a cluster retries its own shards, so only a run on one machine takes one"
        raise invalid("checkpoint", checkpoint, rule)
    if shards is not None:
        return whole("shards", shards, 1, 2**20)
    context = _spark(cluster)
    return 4 * int(context.defaultParallelism if context else os.cpu_count() or 1)


def _run_all(tasks: Iterable[tuple[int, Task]], threads: int = 1) -> list[tuple[int, Any]]:
    """An error comes back as a value, since Spark would retry it and then lose its type."""
    results: list[tuple[int, Any]] = []
    for number, task in tasks:
        try:
            results.append((number, task((("auto", threads), None, None))))
        except Error as error:
            results.append((number, error))
    return results


def _run_on_executor(tasks: Iterable[tuple[int, Task]]) -> list[tuple[int, Any]]:
    from pyspark import TaskContext

    task = TaskContext.get()
    return _run_all(tasks, max(1, int(task.cpus())) if task else 1)


def _run_as_job(context: Any, group: str, tasks: list[tuple[int, Task]]) -> list[tuple[int, Any]]:
    context.setJobGroup(group, "mithra")
    return list(context.parallelize(tasks, len(tasks)).mapPartitions(_run_on_executor).collect())


def run(cluster: Any, tasks: list[Task], done: dict[int, Any], progress: Progress) -> None:
    """Runs the tasks that are not yet `done`, and puts the result of each there.

    Of several errors it raises that of the first shard, as one machine would.
    """
    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

    left = [(number, task) for number, task in enumerate(tasks) if number not in done]
    context, group, size = _spark(cluster), f"mithra-{os.urandom(8).hex()}", 1
    executor, work = cluster, _run_all
    if context:
        executor, work = ThreadPoolExecutor(_SPARK_JOBS), partial(_run_as_job, context, group)
        size = max(1, -(-len(left) // _SPARK_JOBS))
    firsts: dict[Any, int] = {}
    errors: dict[int, Error] = {}
    try:
        with Running(None, progress, "shards") as (_, show, _):
            for start in range(0, len(left), size):
                firsts[executor.submit(work, left[start : start + size])] = left[start][0]
            while waiting := [own for own, at in firsts.items() if at < min(errors, default=2**32)]:
                for future in wait(waiting, 0.1, FIRST_COMPLETED).done:
                    for number, result in future.result():
                        (errors if isinstance(result, Error) else done)[number] = result
                    del firsts[future]
                if show:
                    show(len(done), len(tasks))
    finally:
        for future in firsts:
            future.cancel()
        if context:
            executor.shutdown(wait=False)
            if firsts:
                context.cancelJobGroup(group)
    if errors:
        raise errors[min(errors)]
