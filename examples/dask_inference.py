"""Classify the rows of a large .npy file with a saved Torch7 network, on a Dask cluster.

    pip install '.[dask]'    # in a clone of mkltorch-lua
    python dask_inference.py net.t7 images.npy scores.npy [--scheduler tcp://host:8786]

Without a scheduler it starts local processes. The model travels to each worker once, with its
weights, so only this machine needs the .t7 file; every worker must be able to read the .npy file.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from dask.distributed import Client, as_completed

import mkltorch_lua as mt


def score(start: int, model: mt.Model, inputs: Path, size: int) -> tuple[int, np.ndarray]:
    return start, model(np.load(inputs, mmap_mode="r")[start : start + size])


def score_all(client: Client, model: mt.Model, inputs: Path, size: int) -> np.ndarray:
    count = len(np.load(inputs, mmap_mode="r"))
    shared = client.scatter(model, broadcast=True, hash=False)
    tasks = [client.submit(score, start, shared, inputs, size) for start in range(0, count, size)]
    batches = dict(task.result() for task in as_completed(tasks))
    return np.concatenate([batches[start] for start in sorted(batches)])


def connect(scheduler: str | None, workers: int) -> Client:
    if scheduler:
        return Client(scheduler)
    # A model runs one batch at a time, so processes scale where threads would take turns.
    return Client(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard the scheduler serves its health, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", type=Path)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--field", help="where the network is, if the file holds a table")
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--workers", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--scheduler", help="the address of a running cluster")
    options = parser.parse_args()

    model = mt.Model(options.network, field=options.field)
    with connect(options.scheduler, options.workers) as client:
        scores = score_all(client, model, options.inputs.resolve(), options.batch)
    np.save(options.outputs, scores)
    print(f"scored {len(scores)} rows")


if __name__ == "__main__":
    main()
