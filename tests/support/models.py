"""A mock of an OpenAI-compatible chat endpoint."""

from flask import Flask, jsonify, request


class Endpoint:
    """`reply` gets the request, and returns the text, or a Flask response for a fault."""

    def __init__(self, reply):
        self.reply, self.requests, self.app = reply, [], Flask(__name__)
        self.app.get("/v1/models", endpoint="models")(lambda: {"data": [{"id": "mock"}]})
        self.app.post("/v1/chat/completions")(self._complete)

    def _complete(self):
        self.requests.append(request.json | {"authorization": request.headers.get("Authorization")})
        if request.json["messages"][-1]["role"] == "assistant":
            return jsonify(error={"message": "This model does not support assistant message prefill."}), 400
        if not isinstance(text := self.reply(request.json), str):
            return text
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
