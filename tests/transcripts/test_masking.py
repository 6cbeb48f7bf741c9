import pytest

from harness.masking import MASK, LogMasker

SECRET = "Zq7" * 12
WITH_A_SECRET = [
    *(f"use {prefix}{SECRET} now" for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_")),
    *(f"({prefix}{SECRET})" for prefix in ("github_pat_", "glpat-", "xoxb-", "AIza", "hf_")),
    f"eyJ{SECRET}.{SECRET}.{SECRET}",
    "AKIA" + "ZQ7Z" * 4,
    f'{{"content": "first line\\nsk-{SECRET}\\tAIza{SECRET}"}}',
    f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\n{SECRET}",
    "postgres://me:Zq7@pw@db.example/app",
    f"https://hooks.slack.com/services/T0/B0/{SECRET}",
    f"curl -H 'Authorization: Basic {SECRET}'",
    f'{{"Authorization": "Bearer {SECRET}"}}',
    f"Cookie: session={SECRET}",
    f"export AWS_SECRET_ACCESS_KEY={SECRET}",
    f'{{"apiKey": "{SECRET}"}}',
    f'{{"content": "{{\\"token\\": \\"{SECRET}\\"}}"}}',
    f"https://example.org/?access_token={SECRET}&a=1",
    f"my api key is {SECRET}",
    f"vault login --token {SECRET}",
    "PGPASSWORD=Zq7 psql",
    "password: 'two Zq7 words'",
    "the password is Zq7",
    "login --password Zq7",
    "mysql -u root -pZq7 app",
    "curl -u me:Zq7 localhost",
    "密码是Zq7",
]
ORDINARY = [
    "Fix the password reset page, as the password is not checked.",
    "max_tokens=100000000, token: str, api_key=$OPENAI_API_KEY",
    "task-1234567890abcdefgh and disk-usage-report-generator, npm_config_registry_name",
    "git clone ssh://git@example.org:22/a.git && curl http://localhost:8000/a@b",
    "git show 9367cf006be9965c954e6cd36526f2195dce67ea",
    "3 passed, 1 failed",
]


@pytest.mark.parametrize("text", WITH_A_SECRET)
def test_a_secret_is_masked_by_its_shape(text):
    masked = LogMasker().text(text)
    assert MASK in masked
    assert "zq7" not in masked.lower()
    assert LogMasker().text(masked) == masked


def test_ordinary_text_is_kept():
    assert LogMasker().each(ORDINARY) == ORDINARY
