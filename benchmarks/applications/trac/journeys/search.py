def run(page, url, summary="Rusty winch"):
    """Searches for a ticket, opens it, and reads its component."""
    page.goto(url)
    page.locator("#proj-search").fill(summary)
    page.locator("#search").get_by_role("button", name="Search").click()
    page.locator("#results").get_by_role("link", name=summary).click()
    return page.locator("#ticket td[headers=h_component]").inner_text()
