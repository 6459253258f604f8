def run(page, url, plant="Marsh Iris", quantity="12"):
    """Orders a plant through a canned query, and reads the newest order."""
    page.goto(url)
    page.get_by_role("link", name="site", exact=True).click()
    page.get_by_role("link", name="Order a plant").click()
    page.get_by_label("plant").fill(plant)
    page.get_by_label("quantity").fill(quantity)
    page.get_by_role("button", name="Run SQL").click()
    return page.locator("tbody tr").last.inner_text()
