def run(page, url, summary="Leaking pump"):
    """Finds a ticket, closes it as fixed, and reads its status."""
    page.goto(url)
    page.locator("#proj-search").fill(summary)
    page.locator("#search").get_by_role("button", name="Search").click()
    page.locator("#results").get_by_role("link", name=summary).click()
    page.get_by_role("link", name="Modify Ticket").click()
    page.locator("#action_resolve").check()
    page.get_by_role("button", name="Submit changes").click()
    return page.locator("#ticket .trac-status").inner_text()
