"""Every list of words by which this package guesses what a request, a field or a message is for.

A list is a guess where a recording has no evidence, and most of these know only English. A site's `word` rules add
to them. Names that a standard fixes (methods, headers, media types, HTML's input types) are not guesses, and stay
with the code that reads them.
"""

import re
import unicodedata
from functools import lru_cache

from replay_server.requests.fields import leaf
from storage.records.passwords import is_password_name

# Words in a request's path, operation or selectors, as `roles.words` gives them.

# The request reports to a tracker, so a page works without its answer.
TRACKING = frozenset({"collect", "beacon", "analytics", "telemetry", "pixel", "track", "tracking", "rum", "metrics"})
# A recorded POST only looks something up. This counts only where no witness was ever asked, as in an import.
READING = frozenset(
    {"search", "qsearch", "query", "queries", "suggest", "suggestions", "autocomplete", "typeahead", "lookup", "find"}
    | {"filter", "preview", "validate", "get", "fetch", "list", "poll"}
)
# The request ends a session, so it is a write even as a GET.
LEAVING = frozenset({
    "logout", "logoff", "signout", "abmelden", "abmeldung", "ausloggen", "deconnexion", "déconnexion", "deconnecter",
    "desconectar", "salir", "sair", "esci", "disconnetti", "uitloggen", "afmelden", "wyloguj", "odhlasit", "odhlaseni",
    "loggut", "loggaut", "logud", "kijelentkezes", "cikis", "çıkış", "keluar", "выход", "выйти",
    "ログアウト", "로그아웃", "退出", "登出", "注销",
})  # fmt: skip
# A write may change who is logged in, and so any read.
SESSION_WORDS = LEAVING | {"login", "signin", "session", "auth", "token"}
# After such a write, nothing that came before can be assumed to hold.
SWEEPING = LEAVING | {
    "login", "signin", "clear", "reset", "empty", "delete", "remove", "destroy", "undo", "cancel", "checkout", "pay",
    "confirm", "submit", "publish", "order", "revert", "restore",
}  # fmt: skip
# The request, or the button that sent it, changes something.
WRITING = SWEEPING | {
    "add", "create", "new", "save", "update", "edit", "set", "toggle", "vote", "like", "follow", "subscribe",
    "unsubscribe", "switch", "enable", "disable", "mark", "buy", "send", "upload",
}  # fmt: skip
# Those of WRITING that count on a button. A browser writes "Submit" on any that has no label.
BUTTON_WRITING = WRITING - {"submit"}
# So common in paths that sharing one does not relate two requests.
GENERIC_WORDS = frozenset({"api", "v", "ajax", "rest", "json", "php", "index", "graphql"})

# Words in a link's address or label, as `says` finds them.

# The link may end the session, or destroy or give up something, even with a GET. A `*` stands for any ending.
RISKY = {
    "ar": "خروج, حذف, إزالة, إلغاء",
    "cs, sk": "odhlás*, smazat, smaž*, vymaz*, zmazať, odstranit, odstrániť, odebrat, zrušit",
    "da, no, sv": "log ud, log af, logg ut, logga ut, slet, slett, fjern, radera, ta bort, afmeld*, avregistrera",
    "de": "abmeld*, auslogg*, lösch*, loesch*, entfern*, abbestell*, kündig*, kuendig*, stornier*, deaktivier*, "
    "widerrufen, leeren, austragen",
    "el": "αποσύνδεση, έξοδος, διαγραφή, αφαίρεση, κατάργηση",
    "en": "log out*, log off*, sign out*, sign off*, delete*, remove*, destroy*, unsubscribe*, revoke*, deactivate*, "
    "purge*, erase*, trash*, discard, disconnect, unfollow",
    "es": "cerrar sesión, desconect*, elimin*, borrar, quitar, suprimir, darse de baja, cancelar, anular, vaciar",
    "fa": "خروج, حذف, لغو",
    "fi": "kirjaudu ulos, uloskirjau*, poista, peruuta",
    "fr": "déconnect*, déconnex*, supprim*, effacer, retirer, désabonn*, désinscri*, désactiver, résilier, annuler, "
    "vider",
    "he": "התנתק, יציאה, מחק, מחיקה, הסר",
    "hi": "लॉग आउट, साइन आउट, हटाएं, हटाएँ, मिटाएं, मिटाएँ, रद्द",
    "hu": "kijelentkez*, kilépés, törlés, töröl*, eltávolít*, leiratkoz*",
    "id": "hapus, berhenti berlangganan, batalkan",
    "it": "disconnett*, elimin*, cancella, rimuov*, disiscriv*, disattiva, annulla, svuota",
    "ja": "ログアウト, ログオフ, サインアウト, 削除, 消去, 退会, 解約, 解除, 取消, 取り消, 配信停止",
    "ko": "로그아웃, 삭제, 제거, 탈퇴, 해지, 취소",
    "nl": "uitlog*, afmeld*, verwijder*, wissen, uitschrijven, opzeggen, annuleren",
    "pl": "wylog*, usuń, usuw*, skasuj, wypisz, anuluj",
    "pt": "terminar sessão, encerrar sessão, excluir, apagar, descadastr*, esvaziar",
    "ro": "deconect*, ieșire, șterge*, dezabon*",
    "ru, uk": "выход, выйти, удал*, отпис*, очистить, отменить, вийти, вихід, видал*, скасувати",
    "th": "ออกจากระบบ, ลบ, ยกเลิก",
    "tr": "çıkış*, oturumu kapat, sil, kaldır, iptal",
    "vi": "đăng xuất, dang xuat, thoát, xóa, hủy bỏ",
    "zh": "退出, 登出, 注销, 註銷, 删除, 刪除, 移除, 清空, 取消, 退订, 退訂",
}

# Names of fields.

# The value says which action a shared endpoint is asked for, as in `/api.php?action=edit`.
SELECTORS = frozenset({"action", "do", "op", "cmd", "command", "call", "method", "_method", "operation", "fn_index"})
# The value is a search term, so a POST that carries it is a read.
SEARCH_FIELDS = frozenset({"q", "query", "term", "search", "keyword", "keywords", "prefix", "queries", "searchterm"})
# An anti-forgery token: it is the same token whichever page issued it.
FORGERY_NAMES = re.compile(r"[cx]srf|nonce|sectok|authenticity|verificationtoken|form_?(key|token)|^_token$", re.I)
# A token, even if the responses that issued it differ in more than its value.
TOKEN_NAMES = re.compile(r"token|sess|^sid$|authorization|ticket", re.I)
# A session's token. Answers may differ with it, and it is still not the id of some content.
SESSION_NAMES = re.compile(r"sess|^sid$|authorization", re.I)
# A header that carries a credential or asks for a WebSocket, and so is never added on a client's behalf.
CREDENTIAL_HEADERS = re.compile("auth|key|token|upgrade")
# A query parameter that is there only to defeat caches.
CACHE_BUSTERS = re.compile(
    r"_|_t|_ts|_dc|cb|t|ts|time|timestamp|r|rnd|rand|random|no_?cache|cache_?bust(er)?|bust", re.I
)

# Hosts, paths and file names.

# The domains of companies that only collect statistics. A site's own `analytics.` host is not one of them.
TRACKER_HOSTS = re.compile(
    r"[/.](google-analytics\.com|analytics\.google\.com|googletagmanager\.com|doubleclick\.net|googlesyndication\.com|"
    r"hotjar\.(com|io)|mixpanel\.com|amplitude\.com|segment\.(com|io)|sentry\.io|nr-data\.net|clarity\.ms|"
    r"scorecardresearch\.com|fullstory\.com|criteo\.(com|net))(:\d+)?$"
)
# The file is an asset, whatever type it was served with.
ASSET_NAMES = re.compile(
    r".*\.(m?js|css|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|[ot]tf|eot|wasm|mp[34]|webm|ogg|wav)"
)
# A browser asks for these by itself, and no page needs them.
OPTIONAL_FILES = ("favicon.ico", "apple-touch-icon.png")
# A redirect to such an address means that the request was refused.
LOGIN_ADDRESS = re.compile(r"(log|sign)[-_]?in", re.IGNORECASE)
# Two words that count as one, so that `/sign-out` says "signout".
SPLIT_SESSION_WORD = re.compile(r"\b(log|logg|logga|sign)[-_ ]?(in|out|off|ut|ud)\b")

# Values and bodies.

# The patterns of values that common scripts make up, each with the evidence that is shown to the user.
WELL_KNOWN_NOISE = {
    r"(0\.\d{10,20})": "a number from Math.random()",
    r"jQuery(\d{10,30})_(\d{13})": "a jQuery callback's name",
}
# A response that says only "done", such as `{"ok": true}`.
ACKNOWLEDGEMENT = re.compile(
    rb'\s*(|ok|true|\{.{0,40}"(ok|success|status|\w*id)".{0,80}\})\s*', re.IGNORECASE | re.DOTALL
)
# A WebSocket message that only keeps the connection open. Socket.IO sends "2" and "3", and SockJS "h".
HEARTBEAT = re.compile(rb"[23h]?|(?=.{0,100}$).*\b(ping|pong|heartbeat|keep-?alive)\b.*", re.IGNORECASE | re.DOTALL)


def is_password_field(field: str) -> bool:
    return is_password_name(leaf(field))


def is_risky(text: str) -> bool:
    """Whether a link's address or label has a word of `RISKY` or `LEAVING`, in any language."""
    return _any_risky_word().search(_plain(text)) is not None


def says(text: str, word: str) -> bool:
    """Whether a text has a word, whatever its case and accents: `/konto/SeDeconnecter` says "se déconnecter"."""
    return re.search(_pattern(word), _plain(text)) is not None


@lru_cache(maxsize=1)
def _any_risky_word() -> re.Pattern[str]:
    words = {word for listed in RISKY.values() for word in listed.split(", ")}
    return re.compile("|".join(map(_pattern, sorted(words | LEAVING))))


def _pattern(word: str) -> str:
    """A word in Latin letters must stand alone. Other scripts may join words, so theirs count anywhere."""
    letters = r"[\W_]?".join(map(re.escape, _plain(word.removesuffix("*")).split()))
    if not re.search("[a-z]", letters):
        return letters
    return f"(?<![a-z]){letters}" if word.endswith("*") else f"(?<![a-z]){letters}(?![a-z])"


def _plain(text: str) -> str:
    """In lower case and without accents, as addresses spell words, and with `camelCase` taken apart."""
    apart = re.sub(r"([a-z])([A-Z])", r"\1 \2", text)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", apart.casefold()))
    return unicodedata.normalize("NFC", bare).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
