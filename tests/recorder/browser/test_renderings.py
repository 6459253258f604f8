"""The accessibility tree and the pruned HTML, as a model reads them."""

import re

from recorder.browser.renderings import accessibility_tree, pruned_html

PAGE = """<style>.new::after { content: "New" } .icon::before { content: "\\f101" }</style>
<p>Start at <a href=/>Home</a>, or <a href=/help><b>He</b>lp</a>.</p>
<p>Found<b> 2 </b>results, <i>un</i>sorted.</p>
<div>Before<ul><li>Inside</li></ul>After<br>this</div>
<label>Show <select><option>10</select> rows</label>
<a href=/card><div>Title</div><div>Subtitle</div></a>
<ol start=3><li>Third<li>Fourth</ol><h1 class=new>Sale</h1><span class=icon></span>
<p style="visibility: hidden">Unseen <b style="visibility: visible">Seen</b></p>
<details><summary>More</summary>Folded <p>away</p></details>
<input aria-label=From placeholder="City or airport">"""


def without_uids(text):
    return re.sub(r'\[e\d+\] | uid="e\d+"', "", text)


def test_sentences_are_whole_and_no_visible_word_is_missing_or_out_of_order(play):
    _, observation = play(PAGE, observe=("axtree", "html"))
    assert without_uids(observation["axtree"]).replace("\t", "  ").splitlines() == [
        'paragraph "Start at Home, or Help."',
        '  link "Home"',
        '  link "Help"',
        'paragraph "Found 2 results, unsorted."',
        '  text "2"',
        '  text "un"',
        'text "Before"',
        "  list",
        '    listitem "Inside"',
        '  "After this"',
        'text "Show"',
        '  combobox "Show rows" value="10"',
        '    option "10" selected',
        '  "rows"',
        'link "Title Subtitle"',
        "list",
        '  listitem "3. Third"',
        '  listitem "4. Fourth"',
        'heading "Sale New"',
        'text "Seen"',
        'button "More"',
        'textbox "From" placeholder="City or airport" editable',
    ]
    assert '<p>Start at <a href="/">Home</a>, or <a href="/help"><b>He</b>lp</a>.</p>' in without_uids(
        observation["html"]
    )


def element(number, parent, text="", **more):
    plain = {"tag": "div", "role": "", "name": "", "value": "", "state": (), "covered": False, "id": ""}
    return {"uid": f"e{number}", "parent": f"e{parent}", "text": text, **plain, **more}


def test_a_sentence_outlives_the_elements_that_were_left_out_of_it():
    dom = [element(1, 0, "Found results", flow=[["Found ", "e2"], [" results", ""]]), element(9, 8, "Orphan")]
    assert accessibility_tree(dom) == '[e1] text "Found results"\n[e9] text "Orphan"'


def test_a_page_may_nest_deeper_than_python_recurses():
    dom = [*(element(number, number - 1) for number in range(1, 3000)), element(3000, 2999, "Deep")]
    assert (accessibility_tree(dom), pruned_html(dom)) == ('[e3000] text "Deep"', '<div uid="e3000">Deep</div>')
