"""An environment as the computer that OpenAI's and Anthropic's models use.

`openai_tool` and `anthropic_tool` each read one API's calls and write its results. They share `computer`, which plays
the episode, `gestures`, which turns clicks and keys into our actions, and `display`, which scales between the model's
pixels and the page's. Neither vendor's package is needed.
"""

from wobrec.computer_use.anthropic_tool import AnthropicComputer
from wobrec.computer_use.openai_tool import OpenAIComputer

__all__ = ["AnthropicComputer", "OpenAIComputer"]
