//! Credentials that nobody declared, and the ordinary text that stands in the same places.

use super::{Redactor, redact, untouched};

const VALUE: &str = "Hq4Zt8mW2xVb7Lk9Rn3Jd6";

#[test]
fn a_value_is_masked_for_where_it_stands() {
    for (name, template) in [
        ("authorization", "> Authorization: Bearer #\r\n"),
        (
            "authorization",
            r##"[{"name": "Authorization", "value": "Bearer #"}]"##,
        ),
        (
            "authorization",
            "{\n  \"name\": \"x-api-key\",\n  \"value\": \"#\"\n}",
        ),
        ("authorization", "[('authorization', 'Basic #')]"),
        ("credential", "api-key: #"),
        ("credential", "Ocp-Apim-Subscription-Key: #"),
        (
            "credential",
            r##"{"refresh_token":"#","token_type":"Bearer"}"##,
        ),
        ("credential", r##""{\"accessToken\": \"#\"}""##),
        (
            "credential",
            "grant_type=password&client_secret=#&scope=all",
        ),
        ("credential", "GET /v1/models?key=# HTTP/1.1"),
        ("credential", "+ export DB_PASSWORD='#'"),
        ("credential", "  apiKey: \x1b[32m'#'\x1b[39m,"),
        ("credential", "- name: DEPLOY_TOKEN\n  value: #"),
        (
            "cookie",
            "< Set-Cookie: sid=#; Path=/a1/b2/c3/d4; Domain=web01x.test; HttpOnly",
        ),
        ("cookie", "> Cookie: theme=dark; a=#; b=#"),
        (
            "cookie",
            r##"{"cookies": [{"name": "sid", "value": "#", "path": "/"}], "value": "a1b2c3d4e5"}"##,
        ),
        ("password", "origin\thttps://ci:#@git.test/a.git (fetch)"),
        ("password", "https://#@git.test/a.git"),
        ("password", "redis://:#@cache:6379"),
    ] {
        let output = redact(&Redactor::default(), &template.replace('#', VALUE));
        assert_eq!(output, template.replace('#', &format!("[REDACTED:{name}]")));
    }
    let with_signs = redact(&Redactor::default(), "{'password': 'Zq7&x?(9Lm;2'}");
    assert_eq!(with_signs, "{'password': '[REDACTED:credential]'}");
    let jwt = format!("got eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.{VALUE}.");
    assert_eq!(redact(&Redactor::default(), &jwt), "got [REDACTED:jwt].");
}

#[test]
fn code_settings_and_prose_in_those_places_are_untouched() {
    for text in [
        "token: Option<String>, password: string; secret = os.environ['SECRET']",
        "token = base64url_encode(value); api_key=self.config.api_key2",
        r##"{"max_tokens": 40960000, "token": "Hello", "key": "ArrowDown1", "nextPageToken": "Hq4Zt8mW2xVb"}"##,
        "Cache restored from key: Linux-cargo-3f9a1c7e5b2d48f6",
        "Unexpected token: punctuation; invalid password: too-short-for-policy",
        "registry-auth-token: 5.0.2-beta.1, private_key: /etc/ssl/private/site1.pem",
        "ssh://git@host.test/a.git https://host.test:8443/@scope/a https://ci:${TOKEN}@host.test",
        "const NO_TOKEN: WIN32_ERROR = 1008; ['PKToken', 'NSPersistentHistoryChange']",
        "Mono.Posix, PublicKeyToken=0738eb9f132ed756",
    ] {
        untouched(&Redactor::default(), text);
    }
}
