def run(page, url, title="The Salt Harbour"):
    """Searches for a book, and reads its year."""
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()
    page.locator("#searchbar").fill(title)
    page.get_by_role("button", name="Search").click()
    return page.locator("td.field-year").inner_text()
