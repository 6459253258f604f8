def run(page, url, title="A Year of Tides", shelf="Nature", year="2011", pages="240"):
    """Adds a book, and reads the confirmation."""
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()
    page.locator(".object-tools").get_by_role("link", name="Add book").click()
    page.get_by_label("Title").fill(title)
    page.locator("#id_shelf").select_option(label=shelf)
    page.get_by_label("Year").fill(year)
    page.get_by_label("Pages").fill(pages)
    page.get_by_role("button", name="Save", exact=True).click()
    return page.locator(".messagelist").inner_text()
