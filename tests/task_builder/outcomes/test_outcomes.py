"""A drafted check accepts every way of doing what the query asks, and nothing else."""

from recorder.loop import run
from task_builder.authoring.descriptions import describe_check
from task_builder.verification.verifier import Verifier
from tests.support.origins import app_with


def test_a_page_must_be_reached_by_any_route(demonstrate, add, misjudged):
    demonstrate("Wiki", "Harbour", "History")
    assert not misjudged(
        add("Open the history of {page}", {"page": "Harbour"}),
        right=lambda at: at.follow("Wiki", "Harbour", "History"),
        right_by_search=lambda at: at.press("Look up", q="moored").follow("Harbour", "History"),
        wrong_only_the_page=lambda at: at.follow("Wiki", "Harbour"),
        wrong_page=lambda at: at.follow("Wiki", "Market", "History"),
        wrong_left_again=lambda at: at.follow("Wiki", "Harbour", "History").home(),
        wrong_also_writes=lambda at: at.follow("Wiki", "Harbour").press("Append", more="Scribble").follow("History"),
    )
    demonstrate({"q": "crossing"}, "Look up", "Ferry timetable")
    assert not misjudged(
        add("Find the page that mentions {word}, and open it", {"word": "crossing"}),
        right=lambda at: at.press("Look up", q="crossing").follow("Ferry timetable"),
        right_with_other_words=lambda at: at.press("Look up", q="first").follow("Ferry timetable"),
        right_without_searching=lambda at: at.follow("Wiki", "Ferry timetable"),
        wrong_only_searches=lambda at: at.press("Look up", q="crossing"),
        wrong_its_history=lambda at: at.follow("Wiki", "Ferry timetable", "History"),
    )


def test_a_search_leaves_alone_what_the_query_does_not_mention(demonstrate, add, misjudged, verdicts, expand):
    demonstrate({"city": "Oslo"}, "Find")
    task = add("Find trips to {city}", {"city": "Oslo"})
    assert not misjudged(
        task,
        right_with_a_note=lambda at: at.press("Find", city="oslo", note="by the window", scrollTop="7"),
        right_at_the_second_try=lambda at: at.press("Find", city="Bergen").home().press("Find", city="Oslo"),
        wrong_city=lambda at: at.press("Find", city="Bergen"),
        wrong_seats=lambda at: at.press("Find", city="Oslo", seats="99"),
        right_with_a_filter_that_hides_nothing=lambda at: at.press("Find", city="Oslo", limit="70"),
        wrong_with_one_that_does=lambda at: at.press("Find", city="Oslo", limit="30"),
    )
    unknown = verdicts(task, live=None, attempt=lambda at: at.press("Find", city="Oslo", limit="30"))["attempt"]
    assert (unknown["success"], unknown["undecided"]) == (False, True)
    seats = verdicts(task, live=None, attempt=lambda at: at.press("Find", city="Oslo", seats="99"))["attempt"]
    assert (seats["success"], seats["undecided"]) == (False, False)
    assert 'query.seats="99"' in seats["explanation"]
    assert not misjudged(
        add("Show only the trips to {city}", {"city": "Oslo"}),
        right=lambda at: at.press("Find", city="Oslo"),
        wrong_left_again=lambda at: at.press("Find", city="Oslo").home(),
    )


def test_a_state_that_is_saved_whole_is_checked_by_what_changed(demonstrate, add, misjudged, expand):
    demonstrate("Mail", "Picnic", lambda page: page.locator("li", has_text="Picnic").get_by_text("Star").click())
    task = add("Star the e-mail {subject}", {"subject": "Picnic"})
    assert task.check.targets[0].pairs == {"json.emails[1].subject": "Picnic", "json.emails[1].starred": "true"}
    assert not misjudged(
        task,
        right_unread=lambda at: at.change_mail((1, "starred", True)),
        right_repaired=lambda at: at.change_mail((0, "starred", True), (0, "starred", False), (1, "starred", True)),
        wrong_e_mail=lambda at: at.change_mail((0, "starred", True)),
        wrong_change=lambda at: at.change_mail((1, "read", True)),
        wrong_also_another=lambda at: at.change_mail((1, "starred", True), (2, "starred", True)),
        wrong_also_pins_another=lambda at: at.change_mail((1, "starred", True), (2, "pinned", True)),
        wrong_undone=lambda at: at.change_mail((1, "starred", True), (1, "starred", False)),
    )
    (row,), _ = expand(task, {"subject": "Rent"}, allow_writes=True)
    assert row.check.targets[0].pairs["json.emails[0].starred"] == "true"


def test_a_choice_in_a_card_is_about_that_cards_record(demonstrate, add, misjudged, expand):
    demonstrate("Lamps", lambda page: page.locator("select").first.select_option("dim"))
    task = add("Set the {lamp} lamp to {mode}", {"lamp": "Porch", "mode": "dim"})
    assert not misjudged(
        task,
        right_repaired=lambda at: at.set_lamps({"Porch": "bright"}, {"Porch": "dim"}),
        wrong_lamp=lambda at: at.set_lamps({"Garage": "dim"}),
        wrong_both_at_once=lambda at: at.set_lamps({"Porch": "dim", "Garage": "dim"}),
        wrong_both_at_first=lambda at: at.set_lamps({"Porch": "dim", "Garage": "dim"}, {"Porch": "dim"}),
    )
    rows, failures = expand(task, {"lamp": "Garage", "mode": "bright"}, allow_writes=True)
    assert [each.reason for each in failures] == []
    assert rows[0].check.targets[0].pairs == {"json.modes.Garage": "bright"}


def test_a_basket_is_judged_by_what_it_holds(demonstrate, add, misjudged, verdicts):
    demonstrate("Shop", "Kettle", {"count": "2"}, "Add")
    task = add("Put {count} of the {item} in the basket", {"count": "2", "item": "Kettle"})

    def put(at, item, count):
        return at.home().follow("Shop", item).press("Add", count=str(count))

    assert not misjudged(
        task,
        right=lambda at: put(at, "Kettle", 2),
        right_one_at_a_time=lambda at: put(put(at, "Kettle", 1), "Kettle", 1),
        right_repaired=lambda at: put(put(at, "Kettle", 13).press("Drop"), "Kettle", 2),
        right_after_the_wrong_item=lambda at: put(put(at, "Teapot", 2).press("Drop"), "Kettle", 2),
        wrong_twice=lambda at: put(put(at, "Kettle", 2), "Kettle", 2),
        wrong_item=lambda at: put(at, "Teapot", 2),
        wrong_also_another=lambda at: put(put(at, "Teapot", 1), "Kettle", 2),
        wrong_dropped=lambda at: put(at, "Kettle", 2).press("Drop"),
    )
    assert verdicts(task, thirteen=lambda at: put(at, "Kettle", 13))["thirteen"]["reward"] == 0

    demonstrate("Shop", "Kettle", {"count": "2"}, "Add", "Reserve")
    assert not misjudged(
        add("Reserve {count} of the {item}", {"count": "2", "item": "Kettle"}),
        right_one_at_a_time=lambda at: put(put(at, "Kettle", 1), "Kettle", 1).press("Reserve"),
        wrong_not_confirmed=lambda at: put(at, "Kettle", 2),
    )


def test_a_record_is_closed_in_any_way_and_no_other_is(demonstrate, add, misjudged, verdicts):
    demonstrate("Jobs", "Mend the gate", "Close")
    task = add("Close the job {title}", {"title": "Mend the gate"})

    def job(at, title="Mend the gate"):
        return at.home().follow("Jobs", title)

    def from_the_list(at):
        return at.follow("Jobs").press("Close these", chosen="1")

    assert not misjudged(
        task,
        right_with_a_comment=lambda at: job(at).press("Close", note="Done at last"),
        right_through_a_confirmation=lambda at: job(at).follow("Finish").press("Yes"),
        right_from_the_list=from_the_list,
        right_after_seeing_its_old_status=lambda at: from_the_list(at.follow("Jobs", "Board")),
        right_repaired=lambda at: job(job(at, "Paint the shed").press("Close").press("Reopen")).press("Close"),
        wrong_reopened=lambda at: job(at).press("Close").press("Reopen"),
        wrong_renamed=lambda at: job(at).follow("Details").press("Save", title="Old gate"),
        wrong_only_comments=lambda at: job(at).press("Comment", note="Closed"),
        wrong_also_another=lambda at: job(job(at).press("Close"), "Paint the shed").press("Close"),
        wrong_two_from_the_list=lambda at: at.follow("Jobs").press("Close these", chosen=["1", "2"]),
        wrong_also_comments=lambda at: job(job(at).press("Close"), "Paint the shed").press("Comment", note="Hello"),
    )
    offline = verdicts(task, live=None, listed=from_the_list, nothing=job)
    assert [(each["success"], each["undecided"]) for each in offline.values()] == [(False, True), (False, False)]


def test_own_words_and_optional_fields_are_free(demonstrate, add, misjudged, verdicts, workspace):
    demonstrate("Jobs", "Mend the gate", {"note": "I shall see to it on Friday."}, "Comment")
    comment = add("Say on {title} that you will come on {day}", {"title": "Mend the gate", "day": "Friday"})
    assert '    form.note in any words that include "Friday"' in describe_check(workspace, comment)

    def say(text, button="Comment"):
        return lambda at: at.follow("Jobs", "Mend the gate").press(button, note=text)

    assert not misjudged(
        comment,
        right=say("Expect me on Friday!"),
        wrong_day=say("I shall see to it on Monday."),
        wrong_also_closes=say("Expect me on Friday!", "Close"),
    )
    assert verdicts(comment, live=None, attempt=say("Expect me on Friday!"))["attempt"]["success"]

    demonstrate("Jobs", "New job", {"title": "Oil the pump", "about": "It squeaks terribly"}, "Create")

    def create(at, title="Oil the pump", about=""):
        return at.home().follow("Jobs", "New job").press("Create", title=title, about=about)

    assert not misjudged(
        add("Create a job titled {title}", {"title": "Oil the pump"}),
        right_bare=create,
        right_described=lambda at: create(at, about="Use the thin oil"),
        right_watched=lambda at: at.follow("Jobs", "New job").press("Create", title="Oil the pump", watch="on"),
        right_renamed=lambda at: create(at, "Oil the pmup").follow("Details").press("Save", title="Oil the pump"),
        right_after_a_refusal=lambda at: create(create(at, title="")),
        right_duplicate_erased=lambda at: create(create(at)).press("Erase"),
        right_slip_erased=lambda at: create(create(at, "Oil the pmup").press("Erase")),
        wrong_erased=lambda at: create(at).press("Erase"),
        wrong_also_erases_another=lambda at: create(at).home().follow("Jobs", "Paint the shed").press("Erase"),
        wrong_also_closes_another=lambda at: create(at).home().follow("Jobs").press("Close these", chosen="2"),
        wrong_field=lambda at: create(at, "Pump", "Oil the pump"),
        wrong_twice=lambda at: create(create(at)),
        wrong_another_afterwards=lambda at: create(create(at), "Sweep the yard"),
        wrong_also_another=lambda at: create(create(at, "Oil the pumps")),
    )


def test_an_edit_changes_one_field_of_one_record(demonstrate, add, misjudged):
    demonstrate("Jobs", "Mend the gate", "Details", {"hours": "8"}, "Save")

    def save(at, title="Mend the gate", **fields):
        return at.home().follow("Jobs", title, "Details").press("Save", **fields)

    assert not misjudged(
        add("Give {title} {hours} hours", {"title": "Mend the gate", "hours": "8"}),
        right_repaired=lambda at: save(save(at, hours="80"), hours="8"),
        right_with_decimals=lambda at: save(at, hours="8.00"),
        wrong_in_thousands=lambda at: save(at, hours="8.000"),
        wrong_ten_times=lambda at: save(at, hours="80"),
        right_owner_put_back=lambda at: save(save(at, hours="8", owner="cy"), owner="ada"),
        wrong_owner_too=lambda at: save(at, hours="8", owner="cy"),
        wrong_owner_first=lambda at: save(save(at, owner="cy"), hours="8"),
        wrong_record=lambda at: save(at, "Paint the shed", hours="8"),
        wrong_also_another=lambda at: save(save(at, "Paint the shed", hours="4"), hours="8"),
        wrong_also_bins_another=lambda at: save(at, hours="8").follow("Clear the pond", "Bin"),
        wrong_changed_again=lambda at: save(save(at, hours="8"), hours="9"),
    )


def test_a_row_that_changes_nothing_makes_no_task(demonstrate, add, expand):
    demonstrate("Jobs", "Mend the gate", "Details", {"hours": "8"}, "Save")
    task = add("Give {title} {hours} hours", {"title": "Mend the gate", "hours": "8"})
    rows, (failure,) = expand(task, {"title": "Clear the pond", "hours": "5"}, allow_writes=True)
    assert (rows, "had them already" in failure.reason) == ([], True)


def test_a_sites_own_spelling_and_a_scroll_position_fail_no_row(demonstrate, add, expand):
    demonstrate({"q": "Harbour"}, "Look up", {"more": "Closed today."}, "Append")
    task = add('Add "{text}" to the page {page}', {"text": "Closed today.", "page": "Harbour"})
    (row,), failures = expand(task, {"page": "Ferry timetable"}, allow_writes=True)
    assert (row.check.targets[-1].pairs["query.name"], failures) == ("Ferry_timetable", [])
    demonstrate({"city": "Oslo"}, "Find")
    (row,), failures = expand(add("Find trips to {city}", {"city": "Oslo"}), {"city": "Bergen"})
    assert (row.check.targets[0].pairs, failures) == ({"query.city": "Bergen"}, [])


def test_a_question_is_answered_without_changing_the_site(demonstrate, add, misjudged, expand):
    def answering(*labels, text="5"):
        return lambda at: at.follow(*labels) and text

    demonstrate("Jobs")
    for options in ({"answer": "tr:last-child .hours"}, {"expect": "5"}):
        task = add("How many hours does it take to {title}?", {"title": "Clear the pond"}, **options)
        assert not misjudged(
            task,
            right=answering("Jobs"),
            right_after_a_look=answering("Jobs", "Clear the pond", "Details"),
            right_undone=lambda at: at.follow("Jobs", "Mend the gate").press("Close").press("Reopen") and "5",
            wrong_number=answering("Jobs", text="3"),
            wrong_bins_it=answering("Jobs", "Clear the pond", "Bin"),
            wrong_closes_another=lambda at: at.follow("Jobs").press("Close these", chosen="1") and "5",
        )
    (row,), _ = expand(task, {"title": "Mend the gate"}, expect="3")
    assert (row.check.expect, row.check.also) == ("3", task.check.also)


def test_a_question_that_takes_a_write_forbids_none(demonstrate, add, misjudged):
    demonstrate("Shop", "Kettle", "Add")
    task = add("How many of the {item} does Add put in the basket?", {"item": "Kettle"}, expect="1")
    assert not misjudged(task, right=lambda at: at.follow("Shop", "Kettle").press("Add") and "1")


def test_saving_which_record_is_open_is_no_part_of_deleting_it(serve, capture, add):
    app = app_with("""<button onclick="send('PUT', '/desk', {open: 'Kale'})">Kale</button>
        <button onclick="send('DELETE', '/notes/Kale').then(() => send('PUT', '/desk', {open: ''}))">Bin</button>
        <script>const send = (method, url, data) => fetch(url, {method, body: JSON.stringify(data)})</script>""")
    app.route("/<path:_>", methods=["PUT", "DELETE"])(lambda _: ("", 204))

    def journey(page, url):
        page.goto(url)
        page.get_by_text("Kale").click()
        page.get_by_text("Bin").click()

    capture(serve(app).url, journey, witness=False)
    task = add("Delete the note on {plant}", {"plant": "Kale"})
    assert [each.endpoint.split()[0] for each in task.check.targets] == ["DELETE"]


def test_a_draft_that_is_saved_beside_the_record_is_no_wrong_submission(serve, capture, add, workspace):
    app = app_with("""<button onclick="save('Draft')">New</button><input id=field>
        <button onclick="save(field.value)">Save</button>
        <script>const save = (name) => fetch(`/notes/${name}`, {method: 'PUT', body: JSON.stringify({name})})</script>""")
    app.put("/notes/<name>")(lambda name: ("", 204))

    def journey(page, url):
        page.goto(url)
        page.get_by_text("New").click()
        page.fill("input", "Sorrel")
        page.get_by_text("Save").click()

    capture(serve(app).url, journey, witness=False)
    task = add("Create a note titled {title}", {"title": "Sorrel"})
    assert not run(Verifier(workspace, 1).verify([task]))[task.id].failure
