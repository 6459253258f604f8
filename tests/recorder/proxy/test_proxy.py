import socketserver
import threading

from flask import request

from tests.support.origins import app_with


def test_a_conditional_write_keeps_its_condition(serve, capture, replay):
    app = app_with("")
    app.add_url_rule("/note", "note", lambda: ("", 412 if request.if_none_match else 200), methods=["GET", "PUT"])

    def journey(page, url):
        page.goto(url)
        send = "(method) => fetch('/note', {method, headers: {'If-None-Match': '*'}}).then((r) => r.status)"
        return page.evaluate(send, "PUT")

    assert capture(serve(app).url, journey) == replay(journey).result == 412


def test_early_hints_are_not_taken_for_the_response(capture, workspace):
    class Hinting(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n" * 2)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n<h1>Final</h1>")

    with socketserver.TCPServer(("127.0.0.1", 0), Hinting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}/"
        heading = capture(url, lambda page, url: page.goto(url) and page.inner_text("h1"))
        server.shutdown()
    assert heading == "Final"
    assert {each.response.status for each in workspace.recording("site").exchanges} == {200}
