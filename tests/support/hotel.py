"""A site with one search form, a demonstration on it, and its template."""

from tests.support.origins import app_with, page


def hotel():
    app = app_with("""<form action=/rooms><label>Arrival <input name=from></label>
        <label>Room <select name=room><option value=1>Single<option value=2>Double<option value=3>Suite</select></label>
        <label><input type=radio name=board value=bb>Breakfast</label><label><input type=radio name=board value=hb>Half board</label>
        <label>Guests <input name=guests value=2></label><input type=hidden name=page value=2><button>Look</button></form>""")
    app.add_url_rule("/rooms", "rooms", lambda: page("<h1>Rooms</h1>"))
    return app


def book(page, url):
    page.goto(url)
    page.get_by_label("Arrival").press_sequentially("03/25/2031")
    page.get_by_label("Room").select_option("Double")
    page.get_by_text("Breakfast").click()
    page.get_by_role("button").click()


STAY = ("A {room} with {board} from {day}", {"room": "Double", "board": "breakfast", "day": "2031-03-25"})
