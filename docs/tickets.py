"""The tutorial's simulated job: support tickets, sorted by topic on Mechanical Turk.

python tickets.py batch.csv          write the export
python tickets.py --rule audit.csv   stand in for the expert: fill in the first 100 rulings
"""

import argparse
import csv
import random

SAYINGS = {
    "billing": ["I was charged twice for the {}.", "The invoice for my {} has the wrong amount."],
    "delivery": ["My {} has still not arrived.", "The courier left my {} at the wrong door."],
    "fault": ["The {} stopped working after a week.", "My {} smells burnt when it is on."],
    "return": ["I no longer want the {}. Where do I send it?", "Can I swap the {} for another?"],
}
PRODUCTS = ["kettle", "lamp", "toaster", "radio", "fan", "printer", "heater"]
TOPIC_OF = {
    saying.format(product): topic
    for topic, sayings in SAYINGS.items()
    for saying in sayings
    for product in PRODUCTS
}
TICKETS = 600
RULINGS = 100


def answer(worker: str, topic: str, is_hard: bool, chance: random.Random) -> str:
    """Return one worker's answer. W01 and W02 do not read the ticket, and W03 writes capitals."""
    if worker == "W01":
        return "billing"
    if worker == "W02" or chance.random() < 0.15:
        topic = chance.choice(list(SAYINGS))
    elif is_hard and chance.random() < 0.6:
        topic = "return"
    return topic.capitalize() if worker == "W03" else topic


def write_export(path: str) -> None:
    """Write five answers for each ticket, as a batch's results are downloaded."""
    chance = random.Random(0)
    workers = [f"W{number:02}" for number in range(1, 21)]
    with open(path, "w", encoding="utf-8", newline="") as file:
        out = csv.writer(file)
        out.writerow(["HITId", "WorkerId", "Reward", "Input.text", "Answer.topic"])
        for number in range(1, TICKETS + 1):
            text = chance.choice(list(TOPIC_OF))
            is_hard = TOPIC_OF[text] == "fault" and chance.random() < 0.5
            for worker in chance.sample(workers, 5):
                given = answer(worker, TOPIC_OF[text], is_hard, chance)
                out.writerow([f"T{number:03}", worker, "$0.05", text, given])


def rule(path: str) -> None:
    """Fill in the `ruling` column, as an expert would in a spreadsheet."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:RULINGS]:
        row["ruling"] = TOPIC_OF[row["text"]]
    with open(path, "w", encoding="utf-8", newline="") as file:
        out = csv.DictWriter(file, list(rows[0]))
        out.writeheader()
        out.writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rule", action="store_true")
    parser.add_argument("file")
    asked = parser.parse_args()
    (rule if asked.rule else write_export)(asked.file)
