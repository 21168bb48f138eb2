"""The page of a fit, in headless Chromium."""

import io
import json
import re
import signal
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from programs import EXAMPLES, assert_private_network, mpirun, run, start, wait_for

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
BLUE, ORANGE = (0, 114, 178), (230, 159, 0)
expect.set_options(timeout=60_000)


class InBrowser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert_private_network()
        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = chromium.launch(
            executable_path="/usr/bin/chromium-headless-shell", args=["--enable-unsafe-swiftshader"]
        )

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.browser.new_page(viewport={"width": 890, "height": 600})
        self.requests, faults = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        for event in "pageerror", "dialog":
            self.page.on(event, lambda fault: faults.append(fault))
        self.addCleanup(lambda: self.assertEqual(faults, []))
        self.addCleanup(self.page.close)

    def save(self, text):
        (path := self.folder / "points.csv").write_text(text)
        return path

    def plot(self, program, text, *flags):
        run(EXAMPLES / program, self.save(text), *flags, "--plot", self.folder / "p.html")
        self.page.goto((self.folder / "p.html").as_uri())

    def picture(self):
        """The canvas, of 600 pixels a side, but for its footer."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        shot = self.page.screenshot(clip={"x": 0, "y": 0, "width": 600, "height": 565})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)

    def spot(self, colour):
        """The middle of what has about this colour, or None."""
        self.page.mouse.move(700, 5)
        ys, xs = (abs(self.picture() - colour).max(axis=2) < 60).nonzero()
        return (xs.mean(), ys.mean()) if len(xs) else None

    def drag(self, right, down):
        self.page.mouse.move(300, 300)
        self.page.mouse.down()
        self.page.mouse.move(300 + right, 300 + down, steps=2)
        self.page.mouse.up()

    def test_flat_points_are_where_they_belong_and_can_be_moved_hidden_and_found(self):
        rows = f"name,x,y\n{HOSTILE},1000000000,0\nb,1000000004,2\nc,1000000004,2\n"
        self.plot("kmeans", rows, "--initial-rows=0,1")
        # The wider axis takes 88% of the canvas.
        np.testing.assert_allclose(
            [self.spot(BLUE), self.spot(ORANGE)], [(36, 432), (564, 168)], atol=2
        )
        self.page.mouse.move(38, 430)
        expect(self.page.locator("#tip")).to_have_text(f"{HOSTILE}\ncluster 0\n1000000000, 0")
        expect(self.page.locator("#latest")).to_have_text("inertia 0")

        self.drag(40, -30)
        np.testing.assert_allclose(self.spot(BLUE), (76, 402), atol=2)
        self.page.click("#reset")
        self.page.mouse.move(300, 300)
        self.page.mouse.wheel(0, 500 * np.log(2))
        wait_for(lambda: np.allclose(self.spot(BLUE), (168, 366), atol=2), "the zoom", 30)

        self.page.get_by_label("cluster 0").uncheck()
        self.assertEqual((self.spot(BLUE), bool(self.spot(ORANGE))), (None, True))
        self.page.click("#all")
        self.page.fill("#search", "SCRIPT>")
        expect(self.page.locator("#found")).to_have_text("1 found")
        self.assertEqual((bool(self.spot(BLUE)), self.spot(ORANGE)), (True, None))
        self.assertEqual(self.requests, [(self.folder / "p.html").as_uri()])

    def test_solid_points_turn_and_follow_the_theme(self):
        rows = f"name,x,y,z\na,0,0,0\n{HOSTILE},9,0,0\na,0,5,0\na,0,0,3\n"
        self.plot("mds", rows, "--dimensions=3")
        expect(self.page.locator("#legend span").nth(1)).to_have_text(HOSTILE)
        before = self.spot(ORANGE)
        # Half a turn about the upright axis mirrors left and right.
        self.drag(-np.pi / 0.008, 0)
        self.assertAlmostEqual(self.spot(ORANGE)[0], 600 - before[0], delta=3)
        self.assertGreater(abs(before[0] - 300), 50)
        self.assertEqual(self.picture()[5, 5].tolist(), [255, 255, 255])
        self.page.emulate_media(color_scheme="dark")
        wait_for(lambda: self.picture()[5, 5].max() < 30, "the dark theme", 30)

    def test_a_million_points_are_drawn_and_more_are_a_sample(self):
        rows = "".join(f"{n % 1009},{n % 997}\n" for n in range(1_000_001))
        self.plot("kmeans", rows, "--k=2", "--max-rounds=1")
        expect(self.page.locator("#count")).to_have_text(
            "A sample of 1,000,000 of 1,000,001 points."
        )
        self.assertGreater((self.picture() != 255).any(axis=2)[50:550, 50:550].mean(), 0.99)

    def watching(self, *command):
        job = self.enterContext(start(*command, "--watch", "--json"))
        self.addCleanup(job.terminate)
        said = ""
        while not (found := re.search(r"watch it at (\S+)", said)):
            line = job.stderr.readline()
            self.assertTrue(line, said)
            said += line
        self.page.goto(found[1])
        return job

    def test_watched_fit_moves_its_points_and_has_the_same_bits(self):
        points = np.random.default_rng(0).normal(size=(1200, 5))
        rows = "".join(
            f"g{n % 2}," + ",".join(map(str, row)) + "\n" for n, row in enumerate(points)
        )
        fit = (EXAMPLES / "mds", self.save(rows), "--dimensions=3", "--threads=1", "--anneal")
        job = self.watching(*fit)
        # It is held up until the page has been seen, so that the test does not race it.
        expect(self.page.locator("#count")).to_have_text("1,200 points.")
        job.send_signal(signal.SIGSTOP)
        try:
            expect(self.page.locator("#status")).to_have_text("The fit is running.")
            before = self.picture()
        finally:
            job.send_signal(signal.SIGCONT)
        expect(self.page.locator("#status")).to_have_text("The fit has ended.", timeout=200_000)
        watched, plain = json.loads(job.communicate()[0]), json.loads(run(*fit, "--json"))
        self.assertEqual(watched | {"seconds": 0}, plain | {"seconds": 0})
        self.assertGreater((self.picture() != before).mean(), 0.01)
        expect(self.page.locator("#rounds")).to_contain_text(f"1 to {plain['iterations']:,}")

    def test_first_rank_serves_the_points_of_all_and_a_tab_keeps_them_when_it_stops(self):
        rows = "".join(f"g{n // 200},{n % 7},{n % 11},{n % 13}\n" for n in range(600))
        job = self.watching(*mpirun(2, "mds", self.save(rows), "--threads=1", "--steps=100000000"))
        expect(self.page.locator("#legend label")).to_have_text(["g0200", "g1200", "g2200"])
        job.terminate()
        expect(self.page.locator("#status")).to_contain_text("The program has stopped")
        self.assertTrue(self.spot(ORANGE))
