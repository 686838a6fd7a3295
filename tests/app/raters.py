"""Drive the rating page by keyboard."""

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page


def join(page, name):
    expect(page.locator("#name")).to_be_focused()
    page.keyboard.type(f"{name}\n")
    return settled(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def captions(page):
    return page.locator(".caption").all_inner_texts()


def is_rating(page):
    return page.locator("#item").is_visible()
