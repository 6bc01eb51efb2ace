"""The page at /, in Chromium."""

import shutil
from contextlib import contextmanager

import numpy as np
import plume
import pytest
from playwright.sync_api import expect, sync_playwright
from support import sequence, serve_all

UBIQUITIN = sequence("ubiquitin")
LEFT, TOP = 64, 12  # Of a map on its canvas.


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--no-proxy-server"]
        )


@contextmanager
def open_page(browser, *flags):
    with serve_all("--http", "127.0.0.1:0", *flags) as at, browser.new_page() as page:
        origin, loaded, errors = f"http://{at['HTTP']}/", [], []
        page.on("request", lambda request: loaded.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(origin)
        yield page, at["Listening"]
        assert all(url.startswith(origin) for url in loaded) and not errors


def predict(page, text):
    page.fill("#sequence", text)
    page.click("text=Predict")


def download(page, section, kind):
    with page.expect_download() as started:
        page.click(f"#{section} [value={kind}]")
    return started.value.suggested_filename, started.value.path()


def test_hover_and_downloads_have_grpcs_numbers(browser):
    name = "../<img src=x onerror=alert(1)> &amp;"
    with open_page(browser) as (page, address), plume.Client(address) as client:
        contacts, scores = (
            client.contacts(UBIQUITIN),
            client.score(UBIQUITIN, method="wt-marginals"),
        )
        predict(page, f"\n>{name}\r\n 1 {UBIQUITIN[:60].lower()}\r\n61 {UBIQUITIN[60:]}*\n")
        page.hover(
            "#contacts canvas", position={"x": LEFT + 11.5 * 640 / 76, "y": TOP + 3.5 * 640 / 76}
        )
        expect(page.locator("#hover")).to_have_text(f"F4 and T12: {contacts[3, 11]:.3f}")
        page.hover("#substitutions canvas", position={"x": LEFT + 25, "y": TOP + 24})
        expect(page.locator("#hover")).to_have_text(f"I3A: {scores['I3A']:.3f}")
        assert page.text_content("#name") == name and page.locator("img").count() == 0

        file_name, file = download(page, "contacts", "csv")
        assert file_name == "____img_contacts.csv"
        np.testing.assert_allclose(np.loadtxt(file, delimiter=","), contacts, rtol=1e-5)
        header, *rows = (
            line.split(",")
            for line in download(page, "substitutions", "csv")[1].read_text().splitlines()
        )
        assert header == ["variant", "score"]
        assert {variant: np.float32(score) for variant, score in rows} == scores
        assert download(page, "substitutions", "png")[1].read_bytes().startswith(b"\x89PNG")


def test_says_what_is_wrong_and_what_was_changed(browser):
    with open_page(browser) as (page, _):
        predict(page, "MKJT")
        expect(page.locator("#notices li")).to_contain_text(["read as X"])
        for text, message in ((">a\nMKT\n>b\nMKT", "more than one record"), ("MK*T", "position 3")):
            predict(page, text)
            expect(page.locator("#status")).to_contain_text(message)
            expect(page.locator("#contacts")).to_be_hidden()


def test_asks_for_the_token(browser, tmp_path):
    (tmp_path / "token").write_text("s3cret")
    with open_page(browser, "--token-file", tmp_path / "token") as (page, _):
        expect(page.locator("#status")).to_have_text("This server needs its token.")
        page.fill("#token", "s3cret")
        predict(page, "MKT")
        expect(page.locator("#substitutions")).to_be_visible()
