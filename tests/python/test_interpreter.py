"""The lock, Ctrl-C, forks and progress. `benches/from_python.py` times them."""

import os
import pty
import signal
import subprocess
import threading

import mithra
import numpy as np
import pandas as pd
import pytest
from mithra import finance, mining
from python_kernels import european

ENDLESS = 2**60


def ctrl_c(once=lambda done: done > 0):
    """A function for `progress` that sends a real signal, and then keeps quiet."""
    sent = []

    def show(done, total):
        if once(done) and not sent:
            sent.append(True)
            signal.raise_signal(signal.SIGINT)

    return show


def interrupt_of(run):
    with pytest.raises(KeyboardInterrupt) as caught:
        run()
    return caught.value


def test_other_threads_run_meanwhile_and_can_interrupt():
    started = threading.Event()

    def other():
        started.wait()
        mithra.estimate(european, 1000)
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=other)
    thread.start()
    show = lambda done, _: done and started.set()
    stopped = interrupt_of(lambda: mithra.estimate(european, ENDLESS, progress=show))
    thread.join()
    assert 0 < stopped.so_far().paths < ENDLESS
    assert stopped.so_far().mean == pytest.approx(10.45, abs=0.2)


@pytest.mark.parametrize("sequence", ["philox", "sobol"])
def test_an_interrupted_estimate_goes_on_to_the_same_bits(sequence):
    run = lambda **how: mithra.estimate(
        european, 2**30, sequence=sequence, backend=mithra.Cpu(1), **how
    )
    stopped = interrupt_of(lambda: run(progress=ctrl_c()))
    assert stopped.so_far().paths < 2**30 and "resume()" in stopped.__notes__[0]
    assert stopped.resume() == run()


@pytest.mark.parametrize("saved", [False, True])
def test_an_interrupted_job_goes_on_to_the_same_bits(saved, tmp_path):
    x = np.arange(2.0**14)
    heavy = lambda k, x: k.repeat(2**16, x, lambda x, _: x + k.normal())
    job = mithra.Job(x).apply(heavy).aggregate(mithra.Moments())
    how = {"checkpoint": tmp_path / "job.ckpt"} if saved else {}
    stopped = interrupt_of(lambda: job.run(mithra.Cpu(1), progress=ctrl_c(), **how))
    assert 0 < stopped.so_far().count == stopped.partial.done < len(x)
    assert stopped.resume() == job.run()
    x[0] = 1
    with pytest.raises(mithra.RefusedWork):
        job.run(resume=stopped.partial)


def test_an_interrupted_book_has_its_first_trades():
    terms = {"kind": "call", "spot": 100, "rate": 0, "dividend": 0, "volatility": 0.2, "expiry": 1}
    trades = pd.DataFrame(terms | {"strike": np.linspace(90, 110, 5000)})
    run = lambda trades, **how: finance.price_book(trades, product="european", paths=2**22, **how)
    done = interrupt_of(lambda: run(trades, progress=ctrl_c())).so_far()
    assert 0 < len(done) < 5000 and done[:1].equals(run(trades[:1]))


def test_an_interrupted_fit_has_its_last_round():
    mds = mining.MDS(max_iter=ENDLESS, tol=0, progress=ctrl_c())
    assert (
        interrupt_of(lambda: mds.fit(np.random.default_rng(0).normal(size=(50, 4)))).so_far() is mds
    )
    assert mds.n_iter_ > 0 and mds.embedding_.shape == (50, 2)


@pytest.mark.parametrize(
    "run",
    [
        lambda show: mithra.tail_risk(european, 0.9, ENDLESS, progress=show),
        lambda show: mining.align(["ACGT" * 500] * 3000, progress=show),
        lambda show: finance.price(
            finance.BlackScholes(100, 0.05, 0.2),
            finance.European("put", 100, 1),
            ENDLESS,
            tolerance=1e-12,
            progress=show,
        ),
    ],
)
def test_any_run_can_be_interrupted(run):
    interrupt_of(lambda: run(ctrl_c(lambda _: True)))


def test_a_handler_that_does_not_raise_stops_nothing():
    heard = []
    before = signal.signal(signal.SIGINT, lambda *_: heard.append(1))
    try:
        assert (
            mithra.estimate(european, 2**27, backend=mithra.Cpu(1), progress=ctrl_c()).paths
            == 2**27
        )
    finally:
        signal.signal(signal.SIGINT, before)
    assert heard == [1]


def test_a_fork_after_a_run_has_threads_of_its_own(script):
    program = script("""
        import os
        job = mithra.Job(range(10**6)).apply(lambda k: k.normal()).aggregate(mithra.Sum())
        cpu = mithra.Cpu(3)
        for _ in range(30):
            expected = job.run(cpu), job.run()
            if not os.fork():
                same = (job.run(cpu), job.run()) == expected
                os._exit(not same or len(os.listdir("/proc/self/task")) < 3)
            assert os.wait()[1] == 0
    """)
    subprocess.run(program, check=True, timeout=120)


def test_a_run_on_a_daemon_thread_lets_the_interpreter_end(script):
    program = script("""
        import threading
        started = threading.Event()
        show = lambda *_: started.set()
        run = lambda: mithra.estimate(lambda k: k.normal(), 2**60, progress=show)
        threading.Thread(target=run, daemon=True).start()
        started.wait()
    """)
    done = subprocess.run(program, check=True, timeout=120, capture_output=True)
    assert done.stderr == b""


def test_a_terminal_shows_progress_and_a_pipe_does_not(script):
    program = script("""
        import signal, sys
        if not sys.stderr.isatty():
            signal.signal(signal.SIGALRM, lambda *_: sys.exit())
            signal.alarm(2)
        mithra.estimate(lambda k: k.normal(), 2**60)
    """)
    assert subprocess.run(program, check=True, capture_output=True).stderr == b""
    ours, theirs = pty.openpty()
    with subprocess.Popen(program, stderr=theirs) as child, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        while b"846,976" not in shown:
            shown += terminal.read(200)
        child.send_signal(signal.SIGINT)
        while b"so_far()" not in shown:
            shown += terminal.read(200)
    assert shown.startswith(b"\r[") and b"KeyboardInterrupt" in shown
