def run(page, url, title="The Glass Tower", copies="14"):
    """Finds a book, changes its number of copies, and reads the confirmation."""
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()
    page.locator("#searchbar").fill(title)
    page.get_by_role("button", name="Search").click()
    page.locator("#result_list").get_by_role("link", name=title).click()
    page.get_by_label("Copies").fill(copies)
    page.get_by_role("button", name="Save", exact=True).click()
    return page.locator(".messagelist").inner_text()
