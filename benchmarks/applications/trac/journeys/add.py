def run(page, url, summary="Slippery steps", component="Marina"):
    """Opens a ticket, and reads its heading."""
    page.goto(url)
    page.get_by_role("link", name="New Ticket").click()
    page.locator("#field-summary").fill(summary)
    page.locator("#field-component").select_option(component)
    page.get_by_role("button", name="Create ticket").click()
    return page.locator("#trac-ticket-title").inner_text()
