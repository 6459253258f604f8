def run(page, url, plant="Golden Poppy"):
    """Searches for a plant, opens its row, and reads its stock."""
    page.goto(url)
    page.get_by_role("link", name="plants", exact=True).click()
    page.get_by_label("Search:").fill(plant)
    page.get_by_role("button", name="Apply").click()
    page.locator("td.col-id a").click()
    return page.locator("td.col-stock").inner_text()
