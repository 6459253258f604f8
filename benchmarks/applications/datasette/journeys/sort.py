def run(page, url, light="shade"):
    """Narrows the plants by a facet, sorts them by height, and reads the name of the shortest."""
    page.goto(url)
    page.get_by_role("link", name="plants", exact=True).click()
    page.locator(".facet-results").get_by_role("link", name=light, exact=True).click()
    page.locator("th").get_by_role("link", name="height_cm").click()
    return page.locator("td.col-name").first.inner_text()
