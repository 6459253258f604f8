"""What a page's mutation observers see while it loads, however long the machine takes to parse it."""

from tests.support.bundles import text_of

ITEMS = 40_000  # so many that Chromium's parser pauses among them, as it does among a few on a busy machine
MENU = """<p id=out></p><script>
customElements.define("long-menu", class extends HTMLElement {
  connectedCallback() {
    const observer = new MutationObserver(() => {
      out.textContent = this.querySelectorAll("li").length;
      observer.disconnect();
    });
    observer.observe(this, { childList: true });
  }
})</script>"""
WATCHED_SCRIPTS = """<p id=out></p><script>
const seen = [];
new MutationObserver((records) => {
  for (const node of records.flatMap((record) => [...record.addedNodes])) {
    if (node.className === "tracker") node.type = "blocked";
    if (node.title) seen.push(node.title);
  }
}).observe(document, { childList: true, subtree: true });
addEventListener("DOMContentLoaded", () => out.textContent = seen.join(" "));
</script><b title=first></b><script>seen.push("script")</script>
<script class=tracker>seen.push("tracker")</script><b title=last></b>"""


def test_an_observer_does_not_see_where_the_parser_paused_but_still_sees_a_script_before_it_runs(play):
    menu = f"{MENU}<long-menu><ul hidden>{'<li>Item</li>' * ITEMS}</ul></long-menu>"
    env, seen = play({"/": menu, "/scripts": WATCHED_SCRIPTS}, observe=["dom"])
    assert text_of(seen) == str(ITEMS)
    assert text_of(env.step("load('/scripts')")[0]) == "first script last"
