def run(page, url, plant="Silver Fern"):
    """Searches for a plant, and reads its price."""
    page.goto(url)
    page.get_by_role("link", name="plants", exact=True).click()
    page.get_by_label("Search:").fill(plant)
    page.get_by_role("button", name="Apply").click()
    return page.locator("td.col-price").inner_text()
