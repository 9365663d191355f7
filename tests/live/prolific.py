"""The stand-in for Prolific, with the calls on studies and submissions as its reference describes them."""

import json
import re

from tests.payments.server import STUDY, Server, error, submission

REQUIRED = {
    "name", "description", "external_study_url", "prolific_id_option", "total_available_places",
    "estimated_completion_time", "reward", "completion_codes",
}  # fmt: skip
FEE = 0.4


class StudyServer(Server):
    def reset(self, people):
        super().reset(people)
        self.drafts = []
        self.statuses = dict.fromkeys(self.people, "ACTIVE")

    def route(self, method, path, body):
        routes = {
            "POST /api/v1/studies/": ("draft", lambda: self.draft(json.loads(body))),
            "GET /api/v1/studies/": ("studies", lambda: (200, {"results": self.drafts}, {})),
            "POST /api/v1/study-cost-calculator/": ("cost", lambda: self.cost(**json.loads(body))),
        }
        return routes.get(f"{method} {path}") or super().route(method, path, body)

    def draft(self, study):
        if not set(study) >= REQUIRED or not all(
            re.fullmatch(r"\w+", each["code"]) for each in study["completion_codes"]
        ):
            return error(400, "A field is missing")
        self.drafts.append({"id": STUDY, "status": "UNPUBLISHED", **study})
        self.study["total_available_places"] = study["total_available_places"]
        return 201, self.drafts[-1], {}

    def cost(self, reward, total_available_places):
        return 200, {"total_cost": reward * total_available_places * (1 + FEE)}, {}

    def detail(self, name):
        who = next((each for each in self.people if submission(each) == name), None)
        if who is None:
            return error(404, "Not found")
        status, reply, headers = super().detail(name)
        return status, reply | {"participant": who, "study_id": STUDY, "status": self.statuses[who]}, headers
