"""Django's admin over a library of 300 books on 8 shelves. Log in as `librarian` with `quiet-reading-room`."""

import datetime
import itertools
import json
import random
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command

USER, PASSWORD = "librarian", "quiet-reading-room"
SESSION = "seededsession0123456789abcdefghi"
ADJECTIVES = (
    "Broken Buried Copper Distant Drifting Empty Forgotten Frozen Glass Hidden Hollow Iron Last Narrow Northern "
    "Painted Restless Salt Silent Winter"
)
NOUNS = "Archive Bridge Canal Compass Engine Forest Garden Harbour Island Lantern Meridian Orchard River Tower Valley"
SHELVES = ["Adventure", "Essays", "History", "Mystery", "Nature", "Poetry", "Science", "Travel"]
APPS = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
CONTEXT = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]


def configure(folder):
    templates = "django.template.backends.django.DjangoTemplates"
    settings.configure(
        SECRET_KEY="not-a-secret",
        ALLOWED_HOSTS=["127.0.0.1", "localhost"],
        ROOT_URLCONF="library.urls",
        INSTALLED_APPS=[*(f"django.contrib.{each}" for each in APPS), "library"],
        MIDDLEWARE=MIDDLEWARE,
        TEMPLATES=[{"BACKEND": templates, "APP_DIRS": True, "OPTIONS": {"context_processors": CONTEXT}}],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "site.db"}},
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        STATIC_URL="/static/",
        TIME_ZONE="UTC",
        # The default hasher is slow on purpose, and would be most of a benchmark that logs in.
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    )
    django.setup()


def seed(folder):
    from django.contrib.auth.models import User
    from library.models import Book, Shelf

    call_command("migrate", run_syncdb=True)
    draw = random.Random(0)
    shelves = [Shelf.objects.create(name=name) for name in SHELVES]
    titles = [f"The {adjective} {noun}" for adjective, noun in itertools.product(ADJECTIVES.split(), NOUNS.split())]
    draw.shuffle(titles)
    lengths = draw.sample(range(60, 900), len(titles))  # no ties, so that "the shortest" has one answer
    Book.objects.bulk_create(
        Book(
            title=title,
            shelf=draw.choice(shelves),
            year=draw.randint(1900, 2020),
            pages=pages,
            copies=draw.randint(1, 9),
            lendable=draw.random() < 0.8,
        )
        for title, pages in zip(titles, lengths, strict=True)
    )
    save_session(User.objects.create_superuser(USER, password=PASSWORD), folder / "logged-in.json")


def save_session(user, path):
    """Seeds a session and writes Playwright's storage state for it, so that a journey can start logged in."""
    from django.contrib import auth
    from django.contrib.sessions.models import Session

    login = {
        auth.SESSION_KEY: str(user.pk),
        auth.BACKEND_SESSION_KEY: "django.contrib.auth.backends.ModelBackend",
        auth.HASH_SESSION_KEY: user.get_session_auth_hash(),
    }
    Session.objects.save(SESSION, login, datetime.datetime(2100, 1, 1, tzinfo=datetime.UTC))
    cookie = {"name": "sessionid", "value": SESSION, "domain": "127.0.0.1", "path": "/", "expires": -1}
    cookie |= {"httpOnly": True, "secure": False, "sameSite": "Lax"}
    path.write_text(json.dumps({"cookies": [cookie], "origins": []}))


def serve(folder, port):
    call_command("runserver", f"127.0.0.1:{port}", "--noreload", "--insecure", "--skip-checks")


if __name__ == "__main__":
    command, folder, *arguments = sys.argv[1:]
    configure(Path(folder))
    {"seed": seed, "serve": serve}[command](Path(folder), *arguments)
