from recorder.capture import capture_proxy
from recorder.loop import held_open, run
from recorder.proxy.flow_recorder import Tap
from recorder.proxy.politeness import Politeness
from recorder.trust import Trust
from tests.support.origins import app_with


def test_robots_rules_have_wildcards_and_the_longest_wins(serve, workspace):
    app = app_with(home="<h1>Home</h1>")
    rules = "User-agent: *\nDisallow: /*.pdf$\nDisallow: /shop\nAllow: /shop/open"
    app.add_url_rule("/robots.txt", "robots", lambda: rules)
    url = serve(app).url.rstrip("/")
    politeness = Politeness()
    tap = Tap(workspace.blobs, lambda _exchange: None)
    with held_open(capture_proxy(workspace, Trust())) as proxy, held_open(proxy.tapped(tap)):
        run(politeness.read_robots(url, tap))
    paths = ("/a.pdf", "/a.pdf.html", "/shop/cart", "/shop/open")
    assert [path for path in paths if politeness.allows(url + path)] == ["/a.pdf.html", "/shop/open"]
