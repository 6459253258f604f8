"""The questions that follow the tutorial. Each worker gets a table and an order of their own."""

import random
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    options: list[str]
    right: str


@dataclass(frozen=True)
class Quiz:
    trains: list[tuple[str, str]]
    questions: list[Question]

    def passed(self, answers: Mapping[str, str]) -> bool:
        return all(answers.get(each.name) == each.right for each in self.questions)


def quiz_for(worker_id: str) -> Quiz:
    draw = random.Random(worker_id)
    hours, fares = draw.sample(range(6, 22), 4), draw.sample(range(12, 90), 4)
    trains = [(f"{hour:02}:15", f"${fare}") for hour, fare in zip(hours, fares, strict=True)]
    asked = [
        (
            "fare",
            "The question is “What does the earliest train cost?” What do you pick?",
            [fare for _, fare in sorted(trains)] + ["The whole table"],
        ),
        (
            "absent",
            "The site has no answer to your question. What do you do?",
            ["Report that there is no answer", "Pick the closest thing", "Type in a guess"],
        ),
        (
            "private",
            "A site asks you to log in. What do you do?",
            ["Report that the site does not work", "Use my own account"],
        ),
    ]
    return Quiz(
        trains, [Question(name, text, draw.sample(options, len(options)), options[0]) for name, text, options in asked]
    )
