def run(page, url, title="The Empty Canal"):
    """Finds a book, deletes it, and reads the confirmation."""
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()
    page.locator("#searchbar").fill(title)
    page.get_by_role("button", name="Search").click()
    page.locator("#result_list").get_by_role("link", name=title).click()
    page.get_by_role("link", name="Delete", exact=True).click()
    page.get_by_role("button", name="Yes").click()
    return page.locator(".messagelist").inner_text()
