"""Runs a mithra program's verbs as Spark tasks.

Plan lines come on standard input, up to a blank line. Shard lines go to standard output, unless
--output has the executors reduce them.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TextIO

try:
    from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext
except ImportError as cause:
    sys.exit(
        f"error: {sys.executable} has no pyspark ({cause}); run `pip install pyspark`, "
        "or set PYSPARK_PYTHON to a Python that has it"
    )

# Each task costs Spark some milliseconds, so past this a task takes several shards.
MOST_TASKS = 20_000
# Marks a verb's own message among the stack traces that Spark wraps it in.
MARK = "mithra: "


def visible_gpus(addresses: list[str], granted: str | None) -> str:
    """A task's GPUs, which stay among those that the cluster granted its executor.

    A discovery script gives either the machine's own numbers, or places among the granted ones.
    """
    if granted is None:
        return ",".join(addresses)
    ours = [gpu.strip() for gpu in granted.split(",")]
    if set(addresses) <= set(ours):
        return ",".join(addresses)
    if all(address.isdigit() and int(address) < len(ours) for address in addresses):
        return ",".join(ours[int(address)] for address in addresses)
    return granted


def task_environment() -> dict[str, str]:
    """Holds a verb to the cores and GPUs that Spark gave its task, as Spark itself does not."""
    environment, task = dict(os.environ), TaskContext.get()
    if task is not None:
        environment["RAYON_NUM_THREADS"] = str(max(1, int(task.cpus())))
        if gpu := task.resources().get("gpu"):
            granted = environment.get("CUDA_VISIBLE_DEVICES")
            environment["CUDA_VISIBLE_DEVICES"] = visible_gpus(gpu.addresses, granted)
    return environment


def run_verb(program: str, arguments: list[str], lines: Iterable[str]) -> Iterator[str]:
    """Yields a verb's output only if it succeeds. `RDD.pipe` would take that of a failure too."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as given,
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as made,
    ):
        given.writelines(f"{line}\n" for line in lines)
        given.seek(0)
        command = [SparkFiles.get(program), *arguments]
        pipe, env = subprocess.PIPE, task_environment()
        done = subprocess.run(command, stdin=given, stdout=made, stderr=pipe, env=env, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").splitlines()
            reason = " ".join(line for line in said if not line.startswith("reporter:"))[-2000:]
            raise RuntimeError(
                f"{MARK}`{arguments[0]}` ended with status {done.returncode}: {reason}"
            )
        made.seek(0)
        yield from (line.removesuffix("\n") for line in made)


def map_task(program: str, arguments: list[str], lines: Iterable[str]) -> Iterator[str]:
    plan = list(lines)
    mapped = run_verb(program, ["map", *arguments], plan)
    return run_verb(program, ["combine"], mapped) if len(plan) > 1 else mapped


def reduce_task(
    program: str, arguments: list[str], partition: int, keyed: Iterable[tuple[int, str]]
) -> Iterator[str]:
    verb = ["reduce", f"--only={partition}", *arguments]
    return run_verb(program, verb, (line for _, line in keyed))


def configure(flags: argparse.Namespace) -> SparkConf:
    conf = SparkConf().setAppName(flags.program.name).setMaster(flags.master)
    conf.set("spark.ui.showConsoleProgress", "false").set("spark.log.level", "OFF")
    if flags.master.startswith("local"):
        # Nothing outside this machine has any business with a local run.
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        conf.set("spark.driver.host", "127.0.0.1").set("spark.ui.enabled", "false")
    for setting in flags.conf:
        conf.set(*setting.split("=", 1))
    return conf


def say(text: str) -> None:
    """Progress is not worth failing for, as Python would at its exit with text left in a buffer."""
    with suppress(OSError):
        os.write(2, text.encode())


def show_progress(context: SparkContext, finished: threading.Event) -> None:
    """Says how many tasks are done, whenever that changes. A log gets a line each 5 s at most."""
    tracker, said, said_at = context.statusTracker(), "", 0.0
    terminal = sys.stderr.isatty()
    while not finished.wait(0.2):
        for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
            verb = "reduce" if stage.stageId else "map"
            text = f"spark: {verb}, {stage.numCompletedTasks} of {stage.numTasks} tasks done"
            retried = f", {stage.numFailedTasks} failed and retried" if stage.numFailedTasks else ""
            text, urgent = text + retried, terminal or not said.endswith(retried)
            if text != said and (urgent or time.monotonic() - said_at > 5):
                say(f"\r\x1b[K{text}" if terminal else f"{text}\n")
                said, said_at = text, time.monotonic()
    if terminal:
        say("\r\x1b[K")


def run(context: SparkContext, flags: argparse.Namespace, plan: list[str], out: TextIO) -> None:
    context.addFile(flags.program.resolve().as_uri())
    program = flags.program.resolve().name
    tasks = context.parallelize(plan, min(len(plan), MOST_TASKS))
    mapped = tasks.mapPartitions(partial(map_task, program, flags.map_arg))
    if flags.output is None:
        out.writelines(f"{line}\n" for line in mapped.collect())
        return
    partitions = json.loads(plan[0][plan[0].index("{") :])["partitions"]
    keyed = mapped.keyBy(lambda line: int(line.split(" ", 3)[2])).partitionBy(partitions, int)
    reduced = keyed.mapPartitionsWithIndex(partial(reduce_task, program, flags.reduce_arg))
    reduced.saveAsTextFile(flags.output)


def reason_of(failure: Exception) -> str:
    """A verb's own message if there is one, and otherwise Spark's without its stack traces."""
    lines = [line.strip() for line in str(failure).splitlines()]
    ours = [line.split(MARK, 1)[1] for line in lines if line.startswith(f"RuntimeError: {MARK}")]
    return (
        ours[0] if ours else " ".join(line for line in lines if not line.startswith("at "))[:1000]
    )


def stop_when_orphaned() -> None:
    """Standard input closes only if the program that started this one has died."""
    while os.read(0, 1 << 12):
        pass
    os.kill(os.getpid(), signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--master", default="local[*]")
    parser.add_argument("--output")
    for repeated in "--conf", "--map-arg", "--reduce-arg":
        parser.add_argument(repeated, action="append", default=[])
    flags = parser.parse_args()
    plan = [
        line.decode().strip() for line in iter(lambda: sys.stdin.buffer.readline().strip(), b"")
    ]
    threading.Thread(target=stop_when_orphaned, daemon=True).start()

    # Java inherits standard output, and must not write among the shard lines.
    with open(os.dup(1), "w", encoding="utf-8") as out:
        os.dup2(2, 1)
        try:
            with SparkContext(conf=configure(flags)) as context:
                finished = threading.Event()
                progress = threading.Thread(target=show_progress, args=(context, finished))
                progress.start()
                try:
                    run(context, flags, plan, out)
                finally:
                    finished.set()
                    progress.join()
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as failure:  # noqa: BLE001 - Spark and py4j share no base class.
            sys.exit(f"error: {reason_of(failure)}")


if __name__ == "__main__":
    main()
