"""Remakes the picture in docs/browser.md."""

import io
import tempfile

from PIL import Image

from tests.conftest import ROOT
from tests.front_door.web.browser import chromium, serving, window
from tests.front_door.web.page import REVIEWED, expect


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(cwd=folder) as url,
        chromium() as browser,
        window(browser, url, 1200, 810) as context,
    ):
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector("#spots button")
        page.click("#open-review")
        page.fill("#transcript", REVIEWED)
        page.click("#review-text")
        page.wait_for_selector("#history .pending")
        expect(page.locator("#history .pending")).to_have_count(0)
        page.click("#losses button")
        expect(page.locator("#values-about")).to_contain_text("Every value is exact")
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.save(ROOT / "docs" / "browser.png", optimize=True)


if __name__ == "__main__":
    main()
