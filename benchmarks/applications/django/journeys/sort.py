def run(page, url, shelf="Poetry"):
    """Narrows the books to a shelf, sorts them by length, and reads the title of the shortest."""
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()
    page.locator("#changelist-filter").get_by_role("link", name=shelf).click()
    page.get_by_role("link", name="Pages").click()
    return page.locator("th.field-title").first.inner_text()
