"""A loopback stand-in for the parts of GitHub's REST API that the Action uses."""

import base64
import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

REPOSITORY, TOKEN = "team/agents", "made-up-token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.user = BOT  # whose token it is
        self.comments, self.requests = [], []
        self.branches = {}  # by name, the files by path
        self.objects = []  # an object's sha is its index
        self.failures = {}  # by method, the statuses of its next requests

    def comment(self, body, user=BOT):
        self.comments.append({"id": len(self.comments), "body": body, "user": user})

    def stored(self, value):
        self.objects.append(value)
        return str(len(self.objects) - 1)

    def answer(self, method, path, query, body):
        if statuses := self.failures.get(method):
            return statuses.pop(0), {}
        if path == "/user":
            return (403, {}) if self.user == BOT else (200, self.user)
        for pattern, route in _ROUTES.items():
            if found := re.fullmatch(pattern, f"{method} {path.removeprefix(f'/repos/{REPOSITORY}/')}"):
                result = route(self, *found.groups(), body or query)
                return (404, {}) if result is None else (200, result)
        return 404, {}

    def list_comments(self, query):
        size, page = int(query["per_page"][0]), int(query["page"][0])
        return self.comments[size * (page - 1) : size * page]

    def post_comment(self, body):
        self.comment(body["body"], self.user)
        return {}

    def edit_comment(self, number, body):
        self.comments[int(number)].update(body)
        return {}

    def get_ref(self, branch, _):
        return {"object": {"sha": self.stored(self.branches[branch])}} if branch in self.branches else None

    def get_tree(self, sha, _):
        return {
            "tree": [
                {"path": path, "sha": self.stored(text)} for path, text in self.objects[int(sha)].items()
            ]
        }

    def get_blob(self, sha, _):
        return {"content": base64.encodebytes(self.objects[int(sha)].encode()).decode()}

    def put_file(self, path, body):
        self.branches[body["branch"]][path] = base64.b64decode(body["content"]).decode()
        return {}

    def post_tree(self, body):
        return {"sha": self.stored({entry["path"]: entry["content"] for entry in body["tree"]})}

    def post_commit(self, body):
        return {"sha": body["tree"]}

    def post_ref(self, body):
        self.branches[body["ref"].removeprefix("refs/heads/")] = self.objects[int(body["sha"])]
        return {}


_ROUTES = {
    "GET issues/7/comments": GitHub.list_comments,
    "POST issues/7/comments": GitHub.post_comment,
    r"PATCH issues/comments/(\d+)": GitHub.edit_comment,
    "GET git/ref/heads/(.+)": GitHub.get_ref,
    r"GET git/trees/(\d+)": GitHub.get_tree,
    r"GET git/blobs/(\d+)": GitHub.get_blob,
    "PUT contents/(.+)": GitHub.put_file,
    "POST git/trees": GitHub.post_tree,
    "POST git/commits": GitHub.post_commit,
    "POST git/refs": GitHub.post_ref,
}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, url.path))
        status, result = 401, {}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            query, body = parse_qs(url.query), data and json.loads(data)
            status, result = self.server.answer(self.command, unquote(url.path), query, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())

    do_GET = do_POST = do_PATCH = do_PUT = respond

    def log_message(self, *_):
        pass
