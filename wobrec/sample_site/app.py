"""The site's routes. A fare depends on the route, the day and the cabin, and on nothing else."""

import random
import secrets
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import urlencode

from flask import Flask, abort, jsonify, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

AIRPORTS = {
    "AMS": "Amsterdam", "ATH": "Athens", "BCN": "Barcelona", "BER": "Berlin", "BOG": "Bogotá", "BOS": "Boston",
    "CAI": "Cairo", "CPT": "Cape Town", "DEL": "Delhi", "DEN": "Denver", "DUB": "Dublin", "LIM": "Lima",
    "LIS": "Lisbon", "LHR": "London", "NBO": "Nairobi", "JFK": "New York", "OSL": "Oslo", "CDG": "Paris",
    "SEA": "Seattle", "ICN": "Seoul", "SYD": "Sydney", "HND": "Tokyo", "YYZ": "Toronto", "ZRH": "Zürich",
}  # fmt: skip


class Cabin(NamedTuple):
    name: str
    price_factor: float


CABINS = {"Y": Cabin("Economy", 1.0), "W": Cabin("Premium", 1.6), "J": Cabin("Business", 3.2)}


@dataclass(frozen=True)
class Flight:
    number: str
    leaves: str
    takes: str
    fare: int


def flights_for(origin: str, destination: str, day: str, cabin: str) -> list[Flight]:
    """Four made-up flights, which are the same whenever they are asked for."""
    draw = random.Random(f"{origin} {destination} {day}")
    hours = sorted(draw.sample(range(6, 23), 4))
    fares = draw.sample(range(140, 900), 4)
    return [
        Flight(
            number=f"TN {draw.randint(100, 989)}",
            leaves=f"{hour:02}:{draw.randrange(0, 60, 5):02}",
            takes=f"{draw.randint(2, 11)} h {draw.randrange(5, 60, 5)} min",
            fare=round(fare * CABINS[cabin].price_factor),
        )
        for hour, fare in zip(hours, fares, strict=True)
    ]


def create_app() -> Flask:
    app = Flask(__name__)
    app.secret_key = secrets.token_hex()

    @app.get("/")
    def home() -> ResponseReturnValue:
        return render_template("home.html", csrf=session.setdefault("csrf", secrets.token_hex(16)), cabins=CABINS)

    @app.get("/api/airports")
    def airports() -> ResponseReturnValue:
        term = request.args.get("q", "").strip().lower()
        return jsonify(
            [
                {"code": code, "city": city}
                for code, city in AIRPORTS.items()
                if term and (city.lower().startswith(term) or code.lower() == term)
            ]
        )

    @app.post("/search")
    def search() -> ResponseReturnValue:
        if not secrets.compare_digest(request.form.get("csrf", "").encode(), session.get("csrf", "?").encode()):
            abort(403)
        trip = {name: request.form.get(name, "") for name in ("from", "to", "day", "cabin")}
        return redirect(f"{url_for('flights')}?{urlencode(trip)}", 303)

    @app.get("/flights")
    def flights() -> ResponseReturnValue:
        origin, destination, cabin = (request.args.get(name, "") for name in ("from", "to", "cabin"))
        day = request.args.get("day", type=date.fromisoformat)
        if not day or not {origin, destination} <= AIRPORTS.keys() or cabin not in CABINS:
            return render_template("flights.html", flights=[]), 400
        found = flights_for(origin, destination, day.isoformat(), cabin) if origin != destination else []
        trip = {
            "origin": AIRPORTS[origin],
            "destination": AIRPORTS[destination],
            "day": day,
            "cabin": CABINS[cabin].name,
        }
        return render_template("flights.html", flights=found, **trip)

    return app
