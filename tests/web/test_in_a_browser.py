"""A worker, an expert and a requester, from start to finish, in Chromium."""

import os
import shutil
import struct
import wave
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import bayescrowd as bc
from tests.web.servers import Served, eventually

expect.set_options(timeout=60_000)

ATTACK = "<img src=x onerror=\"document.title='broken'\"> =1+1"
NUMBERS = pd.DataFrame({"task": range(15), "text": [f"{number} {ATTACK}" for number in range(15)]})
KINDS = {
    "classes": (NUMBERS, ["--classes", "odd,even"], lambda number: ["odd" if number % 2 else "even"]),
    "ratings": (NUMBERS, ["--classes", "1,5"], lambda number: [str(1 + number % 5)]),
    "several": (
        NUMBERS,
        ["--classes", "odd,big"],
        lambda number: ["odd"] * (number % 2) + ["big"] * (number > 6),
    ),
    "pairs": (
        NUMBERS.assign(left=[f"{n} a" for n in range(15)], right="7 b").drop(columns="text"),
        [],
        lambda left, right=7: ["Left" if left > right else "Right" if left < right else "About the same"],
    ),
}
DOWNLOADS = {
    "classes": ("Download the labels", "task,label,"),
    "ratings": ("Download the full report", "<!doctype"),
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")) or "BAYESCROWD_AXE" not in os.environ:
        pytest.skip("this needs chromium on the PATH, and axe.min.js named by BAYESCROWD_AXE")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """As wide as a phone. A script's error fails the test."""
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert not errors


def assert_sound(page, name):
    page.evaluate(Path(os.environ["BAYESCROWD_AXE"]).read_text())
    found = page.evaluate("axe.run()")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "broken" not in page.title()
    if folder := os.environ.get("BAYESCROWD_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def numbers_shown(page):
    expect(page.locator("#answers button").first).to_be_enabled()
    return [
        int(text.split()[0]) for text in page.locator("#inputs .card > p:not(.caption)").all_inner_texts()
    ]


def give(page, answer):
    for name in answer:
        page.get_by_role("button", name=name, exact=True).click()
    if page.get_by_role("button", name="Send").count():
        page.get_by_role("button", name="Send").click()


def by_calls(served, kind, name, wrong=False):
    """All of one further worker's tasks."""
    truth = KINDS[kind][2]
    while (task := served.post("next", worker=name).json())["state"] == "task":
        answer = truth(*(int(text.split()[0]) + 3 * wrong for text in task["inputs"].values()))
        label = answer if kind == "several" else answer[0].replace("About the same", "tie")
        assert served.post(
            "answer", assignment=task["assignment"], label="tie" if wrong and kind == "pairs" else label
        ).is_success


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_batch(page, tmp_path, kind):
    tasks, options, truth = KINDS[kind]
    tasks.to_csv(tmp_path / "tasks.csv", index=False)
    gold = pd.DataFrame({"task": range(3), "gold": ["|".join(truth(n)) or "none" for n in range(3)]})
    gold.assign(explanation="That is how it is.").to_csv(tmp_path / "gold.csv", index=False)
    (tmp_path / "how.md").write_text(f"# How\n\nLook at the **number**. {ATTACK}")
    (tmp_path / "consent.md").write_text("Your answers are kept.")
    options = [*options, "--answers", kind, "--prompt", "What is it?", "--budget", 9, "--vote-cost", 0.05]
    options += [
        "--session",
        8,
        "--exit-url",
        "https://example.org/done?id={worker}",
        "--out",
        tmp_path / "batch",
    ]
    options += [
        "--gold",
        tmp_path / "gold.csv",
        "--instructions",
        tmp_path / "how.md",
        "--consent",
        tmp_path / "consent.md",
    ]
    with Served(tmp_path / "batch", tmp_path / "tasks.csv", *options) as served:
        as_a_worker(page, served, kind)
        for number in range(5):
            by_calls(served, kind, f"w{number}", wrong=number == 4)
        eventually(lambda: "Each has its 90% interval" in served.dashboard().text)
        eventually(
            lambda: (
                (measures := bc.Batch.open(served.folder).book.history.measures) and measures[-1].votes == 48
            )
        )
        as_an_expert(page, served, kind)
        as_the_requester(page, served, kind)


def as_a_worker(page, served, kind):
    truth = KINDS[kind][2]
    fetched = []
    page.on("response", lambda response: fetched.append(response))
    page.goto(served.links["workers"])
    expect(page.locator("#instructions strong")).to_have_text("number")
    assert all(response.url.startswith(served.links["workers"]) for response in fetched)
    assert sum(len(response.body()) for response in fetched) < 50_000
    assert_sound(page, f"{kind}-welcome")
    page.get_by_label("Your name").fill("Ada")
    page.get_by_role("button", name="I agree").click()
    give(page, truth(*numbers_shown(page)))
    expect(page.locator("#feedback")).to_contain_text("Right:")
    expect(page.locator("#feedback")).to_contain_text("That is how it is.")
    assert_sound(page, f"{kind}-practice")
    page.get_by_role("button", name="Start the real tasks").click()
    expect(page.locator("#progress")).to_have_text("Task 1 of 8")
    first = numbers_shown(page)
    page.keyboard.press("2")
    if kind == "several":
        page.keyboard.press("Enter")
    expect(page.locator("#earned")).to_have_text("Earned $0.05")
    assert_sound(page, f"{kind}-task")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("#progress")).to_have_text("Task 1 of 8")
    page.reload()
    assert numbers_shown(page) == first
    page.context.set_offline(True)
    give(page, truth(*first))
    expect(page.locator("#notice")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.reload()
    expect(page.locator("#progress")).to_have_text("Task 2 of 8")
    page.get_by_role("button", name="Skip").click()
    for number in range(2, 9):
        expect(page.locator("#progress")).to_have_text(f"Task {number} of 8")
        give(page, truth(*numbers_shown(page)))
    expect(page.get_by_role("link", name="Finish")).to_have_attribute(
        "href", "https://example.org/done?id=Ada"
    )
    expect(page.locator("#earned")).to_have_text("Earned $0.40")
    assert_sound(page, f"{kind}-done")
    votes = bc.logs.tidy(bc.read(served.folder))
    assert len(votes) == 8
    for vote in votes.itertuples():
        numbers = (
            [int(vote.left.split()[0]), int(vote.right.split()[0])] if kind == "pairs" else [int(vote.task)]
        )
        assert vote.label == (
            "|".join(sorted(truth(*numbers))).lower().replace("about the same", "tie") or "none"
        )


def as_an_expert(page, served, kind):
    truth = KINDS[kind][2]
    page.goto(served.links["expert"])
    for number in range(1, 5):
        expect(page.locator("#progress")).to_have_text(f"Random check: {number} of 4")
        expect(page.locator("#remark")).not_to_contain_text("The votes:")
        give(page, truth(*numbers_shown(page)))
    expect(page.locator("#remark")).to_contain_text("The votes:")
    assert_sound(page, f"{kind}-expert")
    while page.locator("#task").is_visible():
        with page.expect_response("**/next"):
            give(page, truth(*numbers_shown(page)))
        expect(page.locator("#undo")).to_be_enabled()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    log = bc.read(served.folder)
    assert (log.check > 0).sum() == 4 < (log.has_gold & ~log.control).sum()


def as_the_requester(page, served, kind):
    page.goto(served.links["dashboard"])
    expect(page.locator(".tiles")).to_contain_text("$6.60 left of $9.00")
    expect(page.get_by_role("heading", name="Skipped tasks")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    assert served.post("next", worker="new").json()["state"] == "wait"
    page.get_by_role("button", name="Resume").click()
    page.get_by_label("Budget in USD").fill("12")
    page.get_by_role("button", name="Set the budget").click()
    expect(page.locator(".tiles")).to_contain_text("$9.60 left of $12.00")
    assert served.post("next", worker="new").json()["state"] == "task"
    page.reload()
    page.get_by_role("button", name="Stop: new").click()
    expect(page.get_by_role("button", name="Let go on: new")).to_be_visible()
    assert served.post("next", worker="new").json()["state"] == "done"
    assert_sound(page, f"{kind}-dashboard")
    if kind in DOWNLOADS:
        name, start = DOWNLOADS[kind]
        with page.expect_download(timeout=300_000) as download:
            page.get_by_role("link", name=name).click()
        assert Path(download.value.path()).read_text().lstrip().startswith(start)


def test_media_and_a_slider(page, tmp_path):
    (tmp_path / "dot.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="300"><circle cx="450" cy="150" r="99"/></svg>'
    )
    with wave.open(str(tmp_path / "hum.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(struct.pack("<h", 0) * 8000)
    pd.DataFrame({"picture": ["dot.svg"], "sound": ["hum.wav"]}).to_csv(tmp_path / "tasks.csv", index=False)
    options = [
        "--prompt",
        "How round?",
        "--answers",
        "ratings",
        "--classes",
        "0,100",
        "--id-parameter",
        "pid",
    ]
    with Served(tmp_path / "batch", tmp_path / "tasks.csv", *options, "--out", tmp_path / "batch") as served:
        page.goto(served.links["workers"].rstrip("/") + "?pid=p7")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("img")).to_have_js_property("naturalWidth", 900)
        expect(page.locator("audio")).to_have_js_property("duration", 1)
        assert "dot.svg" not in page.content()
        assert_sound(page, "media")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
        assert bc.logs.tidy(bc.read(served.folder))[["worker", "label"]].values.tolist() == [["p7", "51"]]
