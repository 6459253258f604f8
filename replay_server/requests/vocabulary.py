"""Every list of words by which this package guesses what a request, a field or a message is for.

A list is a guess where a recording has no evidence. Those that add caution know about thirty languages, and a site's
`word` rules add to them. Names that a standard fixes (methods, headers, media types, HTML's input types) are not
guesses, and stay with the code that reads them.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

from replay_server.requests.fields import leaf
from storage.records.passwords import is_password_name

# Words in a request's path, operation or selectors, as `roles.words` gives them. `TRANSLATIONS` lead to these too.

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

# Words and phrases as `says` finds them, in addresses and labels. A `*` stands for any ending.

# Other languages' words, under the word above that they count as.
TRANSLATIONS = {
    "logout": {
        "ar, fa": "تسجيل الخروج, خروج از حساب",
        "cs, sk": "odhlás*",
        "da, no, sv": "log ud, log af, logg ut, logga ut",
        "de": "abmeld*, auslogg*",
        "el": "αποσύνδεση",
        "es": "cerrar sesión, desconectar*",
        "fi": "kirjaudu ulos, uloskirjau*",
        "fr": "déconnect*, déconnex*",
        "he": "התנתק",
        "hi": "लॉग आउट, साइन आउट",
        "hu": "kijelentkez*",
        "it": "disconnett*",
        "ja": "ログアウト, ログオフ, サインアウト",
        "ko": "로그아웃",
        "nl": "uitlog*, afmeld*",
        "pl": "wylog*",
        "pt": "terminar sessão, encerrar sessão",
        "ro": "deconect*",
        "ru, uk": "выйти, вийти",
        "th": "ออกจากระบบ",
        "tr": "çıkış yap, oturumu kapat",
        "vi": "đăng xuất, dang xuat",
        "zh": "退出登录, 登出, 注销, 註銷",
    },
    "delete": {
        "ar, fa": "حذف, إزالة, إلغاء, لغو",
        "cs, sk": "smazat, smaž*, vymaz*, zmazať, odstranit, odstrániť, odebrat, zrušit",
        "da, no, sv": "slet, slett, fjern, radera, ta bort, avregistrera",
        "de": "lösch*, loesch*, entfern*, abbestell*, kündig*, kuendig*, stornier*, deaktivier*, widerrufen, leeren, "
        "austragen",
        "el": "διαγραφή, αφαίρεση, κατάργηση",
        "es": "elimin*, borrar, quitar, suprimir, darse de baja, cancelar, anular, vaciar",
        "fi": "poista, peruuta",
        "fr": "supprim*, effacer, retirer, désabonn*, désinscri*, désactiver, résilier, annuler, vider",
        "he": "מחק, מחיקה, הסר",
        "hi": "हटाएं, हटाएँ, मिटाएं, मिटाएँ, रद्द",
        "hu": "törlés, töröl*, eltávolít*, leiratkoz*",
        "id": "hapus, berhenti berlangganan, batalkan",
        "it": "cancella, rimuov*, disiscriv*, disattiva, annulla, svuota",
        "ja": "削除, 消去, 退会, 解約, 解除, 取消, 取り消, 配信停止",
        "ko": "삭제, 제거, 탈퇴, 해지, 취소",
        "nl": "verwijder*, wissen, uitschrijven, opzeggen, annuleren",
        "pl": "usuń, usuw*, skasuj, wypisz, anuluj",
        "pt": "excluir, apagar, descadastr*, esvaziar",
        "ro": "șterge*, dezabon*",
        "ru, uk": "удал*, отпис*, очистить, отменить, видал*, скасувати",
        "th": "ลบ, ยกเลิก",
        "tr": "sil, kaldır, iptal",
        "vi": "xóa, hủy bỏ",
        "zh": "删除, 刪除, 移除, 清空, 退订, 退訂",
    },
    # Also to pay, to order, to book and to publish.
    "confirm": {
        "ar, fa": "تأكيد, ادفع, إتمام الطلب, تایید, پرداخت",
        "cs, sk": "potvrdit, zaplatit, objednat, zveřejnit",
        "da, no, sv": "bekræft, bekreft, bekräfta, betal, betala, bestil, bestill, beställ",
        "de": "bestätigen, bestaetigen, bezahlen, bestellen, buchen, veröffentlichen, veroeffentlichen",
        "el": "επιβεβαίωση, πληρωμή, δημοσίευση",
        "es, pt": "confirmar, pagar, realizar pedido, finalizar, reservar, publicar",
        "fi": "vahvista, maksa, tilaa, julkaise",
        "fr": "confirmer, payer, commander, réserver, publier",
        "he": "אישור, לתשלום",
        "hi": "पुष्टि, भुगतान",
        "hu": "megerősít*, fizetés, megrendel*",
        "id": "konfirmasi, bayar, terbitkan",
        "it": "conferma, paga, prenota, pubblica",
        "ja": "確定, 支払, 注文する, 予約する, 公開する",
        "ko": "결제, 주문하기, 예약하기, 게시하기",
        "nl": "bevestig*, betalen, afrekenen, publiceren",
        "pl": "potwierdź, zapłać, zaplac, zamów, zamawiam, zarezerwuj, opublikuj",
        "ro": "confirmă, plătește, publică",
        "ru, uk": "подтвердить, оплатить, заказать, оформить, опубликовать, підтвердити, сплатити, замовити",
        "th": "ยืนยัน, ชำระเงิน",
        "tr": "onayla, ödeme yap, sipariş ver, yayınla",
        "vi": "xác nhận, thanh toán, đặt hàng, dat hang",
        "zh": "确认, 確認, 支付, 付款, 下单, 下單, 结算, 結帳, 发布, 發布",
    },
    # Also to add, to create, to change, to buy, to send, to upload and to subscribe.
    "save": {
        "ar, fa": "حفظ, أضف, إضافة, إنشاء, تعديل, إرسال, شراء, ذخیره, افزودن, ارسال",
        "cs, sk": "uložit, přidat, vytvořit, upravit, odeslat, odoslať, koupit, kúpiť, nahrát, do košíku",
        "da, no, sv": "lagre, spara, tilføj, legg til, lägg till, opret, opprett, skapa, skicka, køb, kjøp, köp",
        "de": "speichern, hinzufüg*, hinzufueg*, anlegen, erstellen, ändern, aendern, bearbeiten, senden, kaufen, "
        "hochladen, abonnieren, in den warenkorb",
        "el": "αποθήκευση, προσθήκη, δημιουργία, αποστολή",
        "es": "guardar, añadir, agregar, crear, editar, modificar, actualizar, enviar, comprar, subir, suscribir*",
        "fi": "tallenna, lisää, muokkaa, lähetä, osta",
        "fr": "enregistrer, sauvegarder, ajouter, créer, modifier, envoyer, acheter, téléverser, abonner",
        "he": "שמור, שמירה, הוסף, הוספה, שלח",
        "hi": "सहेजें, जोड़ें, बनाएं, भेजें, खरीदें",
        "hu": "mentés, hozzáad*, létrehoz*, módosít*, küldés, feltölt*, kosárba",
        "id": "simpan, tambah*, buat, ubah, kirim, beli, unggah",
        "it": "salva, aggiungi, crea, modifica, aggiorna, invia, acquista, iscriviti",
        "ja": "保存, 追加, 作成, 更新, 変更, 登録, 送信, 投稿, 購入, アップロード, カートに入れる",
        "ko": "저장, 추가, 생성, 수정, 등록, 전송, 보내기, 구매, 업로드, 담기",
        "nl": "opslaan, toevoegen, aanmaken, wijzigen, bewerken, verzenden, versturen, kopen, in winkelwagen",
        "pl": "zapisz, dodaj, utwórz, zmień, edytuj, wyślij, kup, do koszyka",
        "pt": "salvar, adicionar, criar, alterar, atualizar, cadastrar",
        "ro": "salvează, adaugă, creează, trimite, cumpără",
        "ru, uk": "сохранить, добавить, создать, изменить, отправить, купить, подписаться, в корзину, зберегти, "
        "додати, створити, надіслати, купити",
        "th": "บันทึก, เพิ่มลง, สร้าง, แก้ไข, อัปโหลด",
        "tr": "kaydet, ekle, oluştur, düzenle, güncelle, gönder, satın al",
        "vi": "lưu lại, thêm vào, tạo mới, cập nhật, gửi đi, mua ngay, tải lên",
        "zh": "儲存, 添加, 加入, 新增, 创建, 建立, 修改, 发送, 發送, 购买, 購買, 上传, 上傳",
    },
}
# Such a link may also end the session or destroy something, even with a GET. Most have a harmless meaning too, such as
# "exit", so they only keep a link from being followed.
RISKY = (
    "log out*, log off*, sign out*, sign off*, delete*, remove*, destroy*, unsubscribe*, revoke*, deactivate*, purge*, "
    "erase*, trash*, discard, disconnect, unfollow, desconect*, خروج, έξοδος, יציאה, kilépés, "
    "ieșire, вихід, çıkış*, thoát"
)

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


def words_in(text: str) -> frozenset[str]:
    """The words of an address or a label, and the English ones that they count as.

    `cart addItem` has "cart", "add" and "item". `Se déconnecter` has "se", "déconnecter" and "logout".
    """
    return _words_in(re.sub(r"\d+", "0", text))  # so that addresses which differ in an id are read only once


@lru_cache(maxsize=4096)
def _words_in(text: str) -> frozenset[str]:
    apart = re.sub(r"([a-z])([A-Z])", r"\1 \2", text).lower().replace("_", " ")
    written = re.findall(r"[^\W\d_]+", SPLIT_SESSION_WORD.sub(r"\1\2", apart))
    plain = _plain(text)
    meant = [meaning for meaning in TRANSLATIONS if _any_translation_of(meaning).search(plain)]
    return frozenset([*written, *meant])


def is_risky(text: str) -> bool:
    """Whether a link's address or label has a word for logging out or destroying, in any language."""
    plain = _plain(text)
    patterns = (_any_risky_word(), _any_translation_of("logout"), _any_translation_of("delete"))
    return any(pattern.search(plain) for pattern in patterns)


def says(text: str, word: str) -> bool:
    """Whether a text has a word, whatever its case and accents: `/konto/SeDeconnecter` says "se déconnecter"."""
    return _any_of([word]).search(_plain(text)) is not None


@cache
def _any_risky_word() -> re.Pattern[str]:
    return _any_of([*RISKY.split(", "), *LEAVING])


@cache
def _any_translation_of(meaning: str) -> re.Pattern[str]:
    return _any_of(word for listed in TRANSLATIONS[meaning].values() for word in listed.split(", "))


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    """A word in Latin letters must stand alone. Other scripts may join words, so theirs count anywhere."""
    latin, others = [], []
    for word in words:
        letters = r"[\W_]?".join(map(re.escape, _plain(word.removesuffix("*")).split()))
        if not re.search("[a-z]", letters):
            others.append(letters)
        else:
            latin.append(letters if word.endswith("*") else f"{letters}(?![a-z])")
    at_word_start = [f"(?<![a-z])(?:{'|'.join(latin)})"] if latin else []
    return re.compile("|".join([*at_word_start, *others]))


def _plain(text: str) -> str:
    """In lower case and without accents, as addresses spell words, and with `camelCase` taken apart."""
    apart = re.sub(r"([a-z])([A-Z])", r"\1 \2", text)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", apart.casefold()))
    return unicodedata.normalize("NFC", bare).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
