"""A capture script for the sample site."""


def run(page, url):
    page.goto(url)
    for label, city in (("From", "Boston"), ("To", "Lisbon")):
        page.get_by_label(label, exact=True).press_sequentially(city[:3])
        page.get_by_role("option", name=city).click()
    page.get_by_label("Departure").click()
    page.get_by_role("button", name="Next month").click()
    page.get_by_role("button", name="17").click()
    page.get_by_role("button", name="Search flights").click()
    return page.locator(".cheapest .fare").inner_text()
