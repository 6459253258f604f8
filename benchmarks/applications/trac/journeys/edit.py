def run(page, url, text="The office opens at nine."):
    """Replaces the text of a wiki page, and reads the page."""
    page.goto(url)
    page.get_by_role("link", name="OpeningHours").click()
    page.get_by_role("button", name="Edit this page").click()
    page.locator("#text").fill(text)
    page.get_by_role("button", name="Submit changes").click()
    return page.locator("#wikipage").inner_text()
