"""The questions that follow the tutorial. Each worker gets a table and an order of their own."""

import random
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    """A multiple-choice question, with the option that is `right`."""

    name: str
    text: str
    options: list[str]
    right: str


@dataclass(frozen=True)
class Quiz:
    """A table of trains, each a departure time and a fare, and the questions to answer."""

    trains: list[tuple[str, str]]
    questions: list[Question]

    def passed(self, answers: Mapping[str, str]) -> bool:
        return all(answers.get(each.name) == each.right for each in self.questions)


def quiz_for(worker_id: str) -> Quiz:
    """The same worker always gets the same quiz."""
    draw = random.Random(worker_id)
    hours = draw.sample(range(6, 22), 4)
    fares = draw.sample(range(12, 90), 4)
    trains = [(f"{hour:02}:15", f"${fare}") for hour, fare in zip(hours, fares, strict=True)]

    def question(name: str, text: str, options: list[str]) -> Question:
        """The first of the options is the right one."""
        return Question(name, text, options=draw.sample(options, len(options)), right=options[0])

    questions = [
        question(
            "fare",
            "The question is “What does the earliest train cost?” What do you pick?",
            [fare for _, fare in sorted(trains)] + ["The whole table"],
        ),
        question(
            "absent",
            "The site has no answer to your question. What do you do?",
            ["Report that there is no answer", "Pick the closest thing", "Type in a guess"],
        ),
        question(
            "private",
            "A site asks you to log in. What do you do?",
            ["Report that the site does not work", "Use my own account"],
        ),
    ]
    return Quiz(trains, questions)
