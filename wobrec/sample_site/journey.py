"""A scripted demonstration on the sample site: two airports from their suggestions, and a day from the calendar."""

from playwright.sync_api import Page


def run(page: Page, url: str) -> dict[str, str]:
    page.goto(url)
    page.get_by_label("From").press_sequentially("Bos")
    page.get_by_role("option", name="Boston").click()
    page.get_by_label("To", exact=True).press_sequentially("Lis")
    page.get_by_role("option", name="Lisbon").click()
    page.get_by_label("Departure").click()
    page.get_by_role("button", name="Next month").click()
    page.get_by_role("button", name="17").click()
    day = page.locator("[name=day]").input_value()
    page.get_by_role("button", name="Search flights").click()
    return {
        "origin": "Boston",
        "destination": "Lisbon",
        "day": day,
        "fare": page.locator(".cheapest .fare").inner_text(),
    }
