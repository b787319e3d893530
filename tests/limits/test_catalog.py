import pytest

from sessions_app.limits.catalog import window


@pytest.mark.parametrize(
    ("provider", "model", "tokens"),
    [
        ("", "claude-sonnet-4-5-20250929", 200_000),
        ("", "claude-sonnet-4-5@20250929", 200_000),
        ("", "anthropic/claude-sonnet-4-5", 200_000),
        ("", "anthropic/claude-sonnet-4.5", 200_000),
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 200_000),
        ("anthropic", "claude-sonnet-4-20250514", 200_000),
        ("anthropic", "claude-3-5-haiku-20241022", 200_000),
        ("", "claude-sonnet-4-5-20250929[1m]", 1_000_000),
        ("", "claude-3-haiku[1m]", 200_000),
        ("", "claude-opus-4-6[1m]", 1_000_000),
        ("Anthropic", "Claude-Opus-5", 1_000_000),
        ("openai", "gpt-5", 272_000),
        ("", "gpt-5-2025-08-07", 272_000),
        ("", "gpt-5-codex", 272_000),
        ("azure", "gpt-5-mini", 272_000),
        ("", "gpt-5.5", 922_000),
        ("openai", "gpt-6-sol", 922_000),
        ("", "gpt-6-cyber", 922_000),
        ("aws.bedrock", "global.openai.gpt-6-astra", 922_000),
        ("zai", "glm-5.2", 1_000_000),
        ("", "z-ai/glm-5.1", 200_000),
        ("anthropic", "claude-opus-5-6", 1_000_000),
        ("", "claude-opus-5-6[1m]", 1_000_000),
        ("aws.bedrock", "us.anthropic.claude-opus-5-6-v1:0", 1_000_000),
        ("aws.bedrock", "us.amazon.nova-pro-v1:0", 300_000),
        ("", "openai/gpt-4o", 128_000),
        ("", "gemini-2.5-pro", 1_048_576),
        ("google", "models/gemini-2.5-flash", 1_048_576),
        ("mistral", "mistral-large-2411", 131_072),
        ("", "mistral-large-2512", 262_144),
        ("groq", "deepseek-r1-distill-llama-70b", 131_072),
    ],
)
def test_real_spellings(provider, model, tokens):
    assert window(provider, model) == tokens


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("", "claude-sonnet-4-99"),
        ("", "claude-opus-4-1-distill-7b"),
        ("", "gpt-5-mine"),
        ("", "gpt-6-mine"),
        ("", "claude-opus-5-6-distill"),
        ("ollama", "claude-opus-5-6"),
        ("", "invented[1m]"),
        ("", "gpt-5-chat-latest"),
        ("", "haiku"),
        ("", "qwen3:8b"),
        ("", "/"),
        ("ollama", "gpt-5"),
        ("llama.cpp", "mistral-large"),
        ("", "lmstudio/gemini-2.5-pro"),
    ],
)
def test_unknown_rather_than_a_guess(provider, model):
    assert window(provider, model) is None
