"""Extract the first user prompt from a list of chat messages."""


def first_user_text(messages: list[object]) -> str | None:
    for message in messages:
        if isinstance(message, dict) and message.get("role") == "user":
            content = message.get("content")
            if isinstance(content, list):
                texts = (part.get("text") for part in content if isinstance(part, dict))
                return "\n".join(text for text in texts if isinstance(text, str))
            return content if isinstance(content, str) else None
    return None
