"""The HTTP judge against the limit that its concurrency and the server's latency set."""

import multiprocessing
import time

from benchmarks.common import publish
from ensemble_eval.judges import Item
from ensemble_eval.judges.llm.factory import build_llm_judge
from tests.llm.fake_server import YES, FakeServer

CASES = [(8, 0.1), (32, 0.25), (128, 1.0)]
SECONDS, REPEATS = 8, 3


def serve(pipe, latency):
    """Answer after ``latency`` on average. Replies vary, so a client that waits in waves loses."""

    def slow(call):
        time.sleep(latency * (0.5 + int(call.response) % 11 / 10))
        return YES

    pipe.send(FakeServer(slow).spec)
    pipe.recv()


def rows_a_second(judge, rows, concurrency):
    """While there is work for every slot: the last rows are left to finish untimed."""
    items = [Item(str(number), ("0",), "Which number?") for number in range(rows + 2 * concurrency)]
    arrivals = []
    for _, verdict in judge.stream(items):
        assert verdict.status == "ok", verdict.note
        arrivals.append(time.perf_counter())
    return rows / (arrivals[concurrency + rows] - arrivals[concurrency])


def main():
    found = []
    for concurrency, latency in CASES:
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.Process(target=serve, args=(theirs, latency), daemon=True)
        server.start()
        judge = build_llm_judge(ours.recv(), concurrency=concurrency)
        limit = concurrency / latency
        rates = [rows_a_second(judge, int(limit * SECONDS), concurrency) for _ in range(REPEATS)]
        ours.send("stop")
        server.join()
        rate = sorted(rates)[REPEATS // 2]
        found.append({"concurrency": concurrency, "latency": latency, "rate": rate, "limit": limit})
    publish(timings=REPEATS, cases=found)


if __name__ == "__main__":
    main()
