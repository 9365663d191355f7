"""A stand-in for Label Studio on loopback. The same tests run against the real one, which keeps it honest."""

import json
import re
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from benchmarks.process_run import CLASSES, TEAM

TOKEN, PERSONAL = "s3cret-T0KEN-of-the-tests", "s3cret.personal.T0KEN"
USERS = [{"id": number, "email": email} for number, email in enumerate(["owner@example.org", *TEAM], 1)]


class Server(HTTPServer):
    """`meddle(request, serve)` stands between a request and its reply, which is a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.project, self.tasks, self.annotations, self.requests = {}, {}, 0, []
        self.tokens = {f"Token {user['email']}": user for user in USERS[1:]} | {f"Token {TOKEN}": USERS[0]}
        self.users, self.opened, self.reply_headers = list(USERS), defaultdict(set), {}
        self.meddle, self.patch_seconds = lambda request, serve: serve(), 0

    def handle_error(self, request, address):
        """A client that was killed is no fault of the server."""

    def serve(self, method, path, query, body, authorization):
        if path == "/api/token/refresh/" and body == {"refresh": PERSONAL}:
            self.tokens[f"Bearer {(access := f's3cret.access.{len(self.requests)}')}"] = USERS[0]
            return 200, {"access": access}
        if not (user := self.tokens.get(authorization)):
            return 401, {"detail": f"Not valid: {authorization or body}"}
        number = int((re.findall(r"\d+", path) or [0])[0])
        routes = {
            "POST /api/token/": lambda: {"token": PERSONAL},
            "GET /api/users/": lambda: self.users,
            "GET /api/current-user/whoami": lambda: user,
            "POST /api/projects/": lambda: self.create(body),
            "GET /api/projects/1/": lambda: self.project,
            "POST /api/projects/1/import": lambda: self.add(body),
            "GET /api/projects/1/next/": lambda: self.next(user),
            "GET /api/tasks/": lambda: self.page(int(query["page"][0]), int(query["page_size"][0])),
            f"PATCH /api/tasks/{number}/": lambda: self.patch(number, body),
            f"POST /api/tasks/{number}/annotations/": lambda: self.annotate(self.tasks[number], user, body),
        }
        reply = routes.get(f"{method} {path}", lambda: None)()
        return (404, {"detail": "Not found."}) if reply is None else (200, reply)

    def create(self, settings):
        self.project = {"id": 1, "parsed_label_config": {"animal": {"labels": CLASSES}}, **settings}
        return self.project

    def add(self, rows):
        overlap = self.project.get("maximum_annotations", 1)
        for number, row in enumerate(rows, len(self.tasks) + 1):
            self.tasks[number] = {
                "id": number,
                "overlap": overlap,
                "is_labeled": False,
                "annotations": [],
                "data": row,
            }
        return {}

    def page(self, number, size):
        tasks = list(self.tasks.values())[(number - 1) * size : number * size]
        return {"tasks": tasks, "total": len(self.tasks)} if tasks or number == 1 else None

    def full(self, task):
        final = self.project.get("skip_queue") == "IGNORE_SKIPPED"
        return (
            sum(final or not given.get("was_cancelled") for given in task["annotations"]) >= task["overlap"]
        )

    def locked(self, task, user):
        """Unlike `full`, this ignores ground truth, and counts the tasks that others have open."""
        requeued = self.project.get("skip_queue", "REQUEUE_FOR_OTHERS") == "REQUEUE_FOR_OTHERS"
        given = [a for a in task["annotations"] if not a.get("ground_truth")]
        taken = sum(not (requeued and a.get("was_cancelled")) for a in given)
        return taken + len(self.opened[task["id"]] - {user["id"]}) >= task["overlap"]

    def next(self, user):
        offered = (
            task for task in self.tasks.values() if not (task["is_labeled"] or self.locked(task, user))
        )
        task = next((t for t in offered if all(a["completed_by"] != user for a in t["annotations"])), None)
        if task:
            self.opened[task["id"]].add(user["id"])
        return task

    def patch(self, number, change):
        time.sleep(self.patch_seconds)
        self.tasks.get(number, {}).update(change)
        return self.tasks.get(number)

    def annotate(self, task, user, body):
        self.annotations += 1
        self.opened[task["id"]].discard(user["id"])
        task["annotations"].append({"id": self.annotations, "completed_by": user, **body})
        task["is_labeled"] = self.full(task)
        return {}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, address = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server.requests.append(request := (self.command, address.path))
        asked = *request, parse_qs(address.query), body, self.headers["Authorization"]
        status, reply = server.meddle(request, lambda: server.serve(*asked))
        self.send_response(status)
        for header in server.reply_headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
