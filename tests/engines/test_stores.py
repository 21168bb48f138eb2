"""Input, output and checkpoints on real servers for S3 and Azure, with faults in between."""

import gzip
import io
import json
import random
import signal
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from programs import EXAMPLES, attempt, bits, run, start, wait_for
from stores import AZURE_KEY, BUCKET, SECRET, USER, Amazon, Azure, proxy

COLUMNS = ("--by=station", "--value=temperature")
GROUP = (EXAMPLES / "group", *COLUMNS)
BLACK_SCHOLES = EXAMPLES / "black_scholes"


def parquet(frame):
    frame.write_parquet(data := io.BytesIO(), row_group_size=50_000)
    return data.getvalue()


class OnStore:
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.enterClassContext(cls.store.serve(cls.folder))
        rng, count = np.random.default_rng(0), 200_000
        cls.frame = pl.DataFrame({f"unread{n}": rng.random(count) for n in range(4)}).with_columns(
            station=pl.Series(rng.integers(300, size=count)).cast(pl.String) + "\nlines",
            temperature=rng.normal(0, 9, count).round(1),
        )
        cls.text = cls.frame.write_csv().encode()
        (cls.folder / "t.csv").write_bytes(cls.text)
        cls.expected = run(*GROUP, cls.folder / "t.csv", "--backend=serial")
        cls.store.put("t.csv", cls.text)
        cls.store.put("t.csv.gz", gzip.compress(cls.text, 1))
        cls.store.put("t.parquet", parquet(cls.frame))

    def at(self, key):
        return f"{self.store.scheme}://{BUCKET}/{key}"

    def settings(self, *port, **secret):
        """Nothing comes from this machine's own environment."""
        quick = {"AWS_TIMEOUT": "2s", "AZURE_TIMEOUT": "2s", "HOME": str(self.folder)}
        return quick | self.store.environment(*port, **secret)

    def test_objects_folders_and_globs_have_the_bits_of_the_local_file(self):
        self.store.put("a folder/1/é+%20.parquet", parquet(self.frame[:777]))
        self.store.put("a folder/2.csv", self.frame[777:].write_csv().encode())
        self.store.put("a folder/_SUCCESS", b"no table")
        self.store.put("a folder/_logs/1.csv", b"no table")
        self.store.put("a folder too", b"no table")
        for key in "t.csv", "t.csv.gz", "t.parquet", "a folder", "a folder/", "a f*r/*", "t.c?v":
            with self.subTest(key):
                self.assertEqual(run(*GROUP, self.at(key), env=self.settings()), self.expected)
        self.store.put("words.gz", gzip.compress(b"to be\nto do"))
        counts = run(EXAMPLES / "word_count", self.at("words*"), env=self.settings())
        self.assertEqual(counts, "be\t1\ndo\t1\nto\t2\n")
        self.store.put("points/1", parquet(pl.DataFrame({"x": [0.0, 1.0, 9.0]})))
        fit = run(EXAMPLES / "kmeans", self.at("points"), "--k=2", "--json", env=self.settings())
        self.assertEqual(json.loads(fit)["inertia"], 0.5)

    def test_only_the_columns_and_the_shard_that_are_needed_are_fetched(self):
        with proxy(self.store.port) as (port, seen):
            run(*GROUP, self.at("t.parquet"), "--threads=1", env=self.settings(port))
            self.assertLess(sum(entry[2] for entry in seen), len(parquet(self.frame)) / 5)
            copies = [self.at("t.csv.gz"), *[self.at("t.parquet")] * 20, self.at("t.csv")]
            plan = run(GROUP[0], "plan", *COLUMNS, *copies, "--shards=2", env=self.settings(port))
            seen.clear()
            first = run(GROUP[0], "map", input=plan.splitlines()[0], env=self.settings(port))
            self.assertFalse([path for _, path, _ in seen if path.endswith("t.csv")])
            second = run(GROUP[0], "map", input=plan.splitlines()[1], env=self.settings(port))
            seen.clear()
            reduced = run(GROUP[0], "reduce", input=first + second, env=self.settings(port))
            self.assertEqual(seen, [])
        self.assertEqual(reduced, run(*GROUP, *[self.folder / "t.csv"] * 22))
        for secret in SECRET, AZURE_KEY:
            self.assertNotIn(secret, plan + first + second)

    def test_503s_timeouts_and_cut_connections_change_nothing(self):
        def fault(method, path, number):
            return "stall" if number == 6 else {1: "busy", 3: "cut"}.get(number % 5)

        for key in "t.csv", "t.csv.gz", "t.par*":
            with self.subTest(key), proxy(self.store.port, fault) as (port, _):
                run(*GROUP, self.at(key), "--output", self.at("out.csv"), env=self.settings(port))
                self.assertEqual(self.store.get("out.csv").decode(), self.expected)
                self.store.put("out.csv", b"")

    def test_object_that_changes_in_mid_run_is_an_error_and_the_output_stays(self):
        self.store.put("moving.csv", self.text)
        self.store.put("kept.csv", b"as it was")
        reads = []

        def fault(method, path, number):
            reads.extend([path] * (method == "GET" and "moving" in path))
            if len(reads) == 5:
                self.store.put("moving.csv", self.text.replace(b".1\n", b".2\n"))

        with proxy(self.store.port, fault) as (port, _):
            command = (*GROUP, self.at("moving.csv"), "--output", self.at("kept.csv"))
            done = attempt(*command, env=self.settings(port))
        self.assertRegex(done.stderr, "moving.csv.* it has changed since it was opened")
        self.assertEqual((done.returncode, self.store.get("kept.csv")), (1, b"as it was"))

        plan = run(GROUP[0], "plan", *COLUMNS, self.at("moving.csv"), env=self.settings())
        self.store.put("moving.csv", self.text)
        done = attempt(GROUP[0], "map", input=plan, env=self.settings())
        self.assertIn("the job has changed since it was planned, in its input", done.stderr)

    def test_long_result_is_written_in_parts(self):
        path = self.folder / "long.csv"
        keys = pl.int_range(200_000, eager=True).cast(pl.String).str.pad_start(90, "x")
        pl.DataFrame({"station": keys, "temperature": 1.5}).write_csv(path)
        run(*GROUP, path, "--output", self.at("long.csv"), env=self.store.environment())
        written = self.store.get("long.csv").decode()
        self.assertTrue(len(written) > 2**24 and written == run(*GROUP, path))

    def test_checkpoint_survives_lost_answers_and_is_resumed(self):
        def fault(method, path, number):
            return "unanswered" if method == "PUT" and number % 3 == 2 else None

        flags = ("--json", "--checkpoint", self.at("lost.ckpt"), "--checkpoint-every=0.01")
        with proxy(self.store.port, fault) as (port, _):
            done = attempt(BLACK_SCHOLES, "--paths=1e8", *flags, env=self.settings(port))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        longer = run(BLACK_SCHOLES, "--paths=2e8", *flags, env=self.settings())
        self.assertEqual(json.loads(longer)["resumed_paths"], 10**8)
        self.assertEqual(bits(longer), bits(run(BLACK_SCHOLES, "--paths=2e8", "--json")))

    def test_two_runs_cannot_both_hold_a_checkpoint(self):
        flags = ("--paths=1e13", "--threads=1", "--checkpoint-every=0.05")
        command = (BLACK_SCHOLES, *flags, "--checkpoint", self.at("held.ckpt"))

        def saved():
            with suppress(Exception):
                return self.store.get("held.ckpt")

        with start(*command, env=self.settings()) as first:
            wait_for(saved, "a save")
            with start(*command, env=self.settings()) as second:
                try:
                    ended = lambda: [job for job in (first, second) if job.poll() is not None]
                    (loser,) = wait_for(ended, "one of them to stop", 60)
                    last = saved()
                    wait_for(lambda: saved() != last, "the other to go on")
                finally:
                    first.send_signal(signal.SIGTERM)
                    second.send_signal(signal.SIGTERM)
                errors = {job: job.communicate()[1] for job in (first, second)}
        self.assertIn("another run has taken it over", errors[loser])
        self.assertEqual(sorted([first.returncode, second.returncode]), [1, 143])

    def test_errors_name_the_cause_and_no_secret(self):
        wrong = self.settings(secret="a-wrong-secret")
        root = f"{self.store.scheme}://"
        self.store.put("delta/1.csv", self.text)
        self.store.put("delta/_delta_log/0.json", b"{}")
        for flags, settings, message in [
            ([self.at("t.csv")], wrong, "403 Forbidden.*check the credentials"),
            ([self.at("t.*")], wrong, "403 Forbidden.*check the credentials"),
            ([self.at("delta")], self.settings(), "some of its files may be outdated"),
            ([self.at("none.csv")], self.settings(), "no such object"),
            ([self.at("t.csv"), "--output", f"{root}absent/o.csv"], self.settings(), "404"),
            ([self.at("t.*"), "--output", self.at("t.csv")], self.settings(), "it is an input"),
            ([self.at("t.csv"), "--output", self.at("delta")], self.settings(), "names a folder"),
            ([f"{root}{USER}:{SECRET}@{BUCKET}/t.csv"], self.settings(), "no password or token"),
            ([self.at(f"t.csv?sig={SECRET}")], self.settings(), "no password or token"),
            (
                [self.at("t.csv"), "--checkpoint", self.at(f"c?sig={SECRET}")],
                self.settings(),
                "token",
            ),
        ]:
            done = attempt(*GROUP, *flags, env=settings)
            self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
            self.assertRegex(done.stderr, message)
            self.assertNotRegex(done.stderr, f"{USER}|secret|{AZURE_KEY}")


class OnMinio(OnStore, unittest.TestCase):
    store = Amazon()

    def test_listing_of_several_pages_is_followed_in_order(self):
        rng = random.Random(0)
        parts = {
            f"many/{n:04}.csv": f"station,temperature\na,{rng.gauss(0, 9)}\n" for n in range(1003)
        }
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.store.put, parts, map(str.encode, parts.values())))
        (self.folder / "many.csv").write_text("".join(parts.values()))
        found = run(*GROUP, self.at("many/"), env=self.store.environment())
        self.assertEqual(found, run(*GROUP, self.folder / "many.csv"))
        self.assertIn("a,1003,", found)

    def test_mistaken_endpoint_is_named(self):
        for scheme, message in (
            ("", "must start with https://"),
            ("https://", "endpoint https://127"),
        ):
            wrong = {"AWS_ENDPOINT_URL": f"{scheme}127.0.0.1:{self.store.port}"}
            done = attempt(*GROUP, self.at("t.csv"), env=self.settings() | wrong)
            self.assertEqual(done.returncode, 1)
            self.assertIn(message, done.stderr)

    def test_profile_gives_the_keys_and_the_endpoint(self):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (home / ".aws").mkdir()
        endpoint = f"endpoint_url = http://127.0.0.1:{self.store.port}"
        (home / ".aws/config").write_text(
            f"[profile lab]\n{endpoint}\n[profile sso]\n{endpoint}\nsso_session = x\n"
        )
        keys = f"[lab]\naws_access_key_id = {USER}\naws_secret_access_key = {SECRET}\n"
        (home / ".aws/credentials").write_text(keys)
        # If a profile were passed over, this is where the machine's role would be asked for.
        settings = {"HOME": str(home), "AWS_METADATA_ENDPOINT": "http://127.0.0.1:1"}
        command = (*GROUP, self.at("t.parquet"))
        self.assertEqual(run(*command, env=settings | {"AWS_PROFILE": "lab"}), self.expected)
        for profile, message in ("sso", "export-credentials"), ("none", "no AWS profile"):
            self.assertIn(
                message, attempt(*command, env=settings | {"AWS_PROFILE": profile}).stderr
            )


class OnAzurite(OnStore, unittest.TestCase):
    store = Azure()
