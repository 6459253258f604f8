def run(page, url):
    """Logs in, and reads how many books there are. The other journeys start logged in, with `--storage-state`."""
    page.goto(url)
    page.get_by_label("Username").fill("librarian")
    page.get_by_label("Password").fill("quiet-reading-room")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="Books", exact=True).click()
    return page.locator(".paginator").inner_text()
