"""The words that add caution, in other languages than English."""

import pytest

from replay_server.requests import roles
from replay_server.requests.fields import parse
from replay_server.requests.vocabulary import LEAVING, WRITING, words_in
from storage.records.http import Miss
from tests.support.recordings import client, got, request


@pytest.mark.parametrize(
    "text",
    [
        "suche/speichern",
        "panier/ajouterArticle",
        "Añadir al carrito",
        "koszyk/usun",
        "Добавить в избранное",
        "カートに入れる",
        "确认订单",
        "장바구니 담기",
        "Sepete ekle",
        "حفظ",
    ],
)
def test_a_word_of_writing_is_known(text):
    assert words_in(text) & WRITING


@pytest.mark.parametrize("text", ["Suchen", "Rechercher", "Buscar", "Найти", "検索", "搜索", "Выходные", "silver/gem"])
def test_a_question_has_no_such_word(text):
    assert not words_in(text) & WRITING


@pytest.mark.parametrize("path", ["cerrar-sesion", "konto/wylogowanie", "tai-khoan/dang-xuat"])
def test_an_address_logs_out_in_its_own_language(path):
    assert roles.words(parse(request(f"GET /{path}"))) & LEAVING


def test_an_imported_post_that_saves_a_search_is_a_write():
    ask = client([got("GET /", "keine"), got(request("POST /search/speichern", "q=tee"), "<p>Tee</p>")])
    assert (ask("GET /"), ask("POST /search/speichern", "q=tee")) == ("keine", "<p>Tee</p>")
    assert isinstance(ask("GET /"), Miss)


@pytest.mark.parametrize(("path", "leaves"), [("/koniec", True), ("/pomoc", False), ("/o-nas", False)])
def test_a_link_is_known_to_log_out_by_its_label(path, leaves):
    links = """<a href=koniec>Wyloguj się</a> <a href=/o-nas>O nas</a> <a href="http://[">Log out</a>
        <a href=#>Log out</a> <a href=/pomoc>Jak wylogować się ze wszystkich urządzeń</a>"""
    home = request("GET /", sec_fetch_mode="navigate")
    ask = client([got(home, links, headers=[("Content-Type", "text/html; charset=utf-8")])])
    assert isinstance(ask(f"GET {path}", sec_fetch_mode="navigate"), Miss)
    assert isinstance(ask(home), Miss) is leaves
