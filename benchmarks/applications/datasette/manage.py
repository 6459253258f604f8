"""Datasette over a nursery's catalogue: 300 plants in 12 beds, and orders that a canned query adds to."""

import itertools
import json
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

ADJECTIVES = (
    "Alpine Amber Blue Coastal Common Creeping Crimson Desert Dwarf Fragrant Giant Golden Hairy Marsh Meadow Pale "
    "Scarlet Silver Spotted Woodland"
)
PLANTS = "Aster Balsam Clover Fern Gentian Heather Iris Juniper Lupin Mallow Nettle Orchid Poppy Sedge Thistle"
BEDS = [f"{side} {place}" for side in ("North", "East", "South", "West") for place in ("terrace", "border", "orchard")]
SCHEMA = """
create table beds (id integer primary key, name text, soil text);
create table plants (
    id integer primary key, name text, light text, height_cm integer, price real, stock integer,
    bed integer references beds(id)
);
create table orders (id integer primary key, plant text, quantity integer);
create virtual table plants_fts using fts5(name, content="plants");
"""
ORDER = {
    "title": "Order a plant",
    "sql": "insert into orders (plant, quantity) values (:plant, :quantity)",
    "write": True,
    "on_success_message": "The order was placed",
    "on_success_redirect": "/site/orders",
}
METADATA = {
    "title": "Nursery",
    "databases": {"site": {"tables": {"plants": {"facets": ["light"]}}, "queries": {"order": ORDER}}},
}


def seed(folder):
    draw = random.Random(0)
    names = [" ".join(pair) for pair in itertools.product(ADJECTIVES.split(), PLANTS.split())]
    draw.shuffle(names)
    heights = draw.sample(range(10, 400), len(names))  # no ties, so that "the tallest" has one answer
    with closing(sqlite3.connect(folder / "site.db")) as database, database:
        database.executescript(SCHEMA)
        for bed in BEDS:
            database.execute("insert into beds values (null, ?, ?)", (bed, draw.choice(["clay", "loam", "sand"])))
        for name, height in zip(names, heights, strict=True):
            light = draw.choice(["sun", "shade", "mixed"])
            price = draw.randrange(200, 4000) / 100
            row = (name, light, height, price, draw.randrange(500), draw.randint(1, len(BEDS)))
            database.execute("insert into plants values (null, ?, ?, ?, ?, ?, ?)", row)
        for name in names[:5]:
            database.execute("insert into orders values (null, ?, ?)", (name, draw.randint(1, 40)))
        database.execute("insert into plants_fts (plants_fts) values ('rebuild')")
    (folder / "metadata.json").write_text(json.dumps(METADATA))


def serve(folder, port):
    from datasette.cli import cli

    # Datasette drops facets and counts that take too long, which would make its pages depend on the machine's load.
    limits = ["sql_time_limit_ms", "facet_time_limit_ms", "facet_suggest_time_limit_ms"]
    settings = [word for limit in limits for word in ("--setting", limit, "10000")]
    files = [str(folder / "site.db"), "--metadata", str(folder / "metadata.json")]
    cli(["serve", *files, "--port", port, "--secret", "not-a-secret", *settings])


if __name__ == "__main__":
    command, folder, *arguments = sys.argv[1:]
    {"seed": seed, "serve": serve}[command](Path(folder), *arguments)
