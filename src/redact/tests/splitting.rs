//! Which parts of a secret are credentials, whatever its syntax.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{becomes, knowing, untouched};

/// `§` stands for the password. All that is in `PUBLIC` must stay readable.
const SHAPES: [&str; 26] = [
    "postgres://deployer:§@db-x7k2q9.internal.example.com:5432/production",
    "mongodb+srv://deployer:§@cluster0.ab1cd.example.com/production?retryWrites=true",
    "redis://:§@localhost:6379/0",
    "https://api.example.com/production?user=deployer&api_token=§",
    "jdbc:postgresql://localhost/production?user=deployer&password=§&ssl=true",
    "jdbc:sqlserver://localhost;databaseName=production;password=§;encrypt=true",
    "jdbc:oracle:thin:deployer/§@//localhost:1521/production",
    "Server=localhost;Database=production;User Id=deployer;Password=§;",
    "Driver={ODBC Driver 18};Server=localhost;Uid=deployer;Pwd={§}",
    "host=localhost dbname=production password='§' user=deployer",
    "deployer:§",
    "deployer@example.com:§",
    "deployer:§@tcp(localhost:3306)/production",
    "deployer:§@proxy.example.com:3128",
    "localhost:5432:production:deployer:§",
    "machine api.example.com login deployer password §",
    "--user deployer --password § --database production",
    "STAGE=production\nexport DB_PASSWORD=\"§\"\nDB_USER=deployer",
    "[production]\r\nuser = deployer\r\npassword = § # rotated yearly\r\n",
    "users:\n- name: deployer\n  user:\n    token: §\ncontext: production",
    "//registry.example.com/:_authToken=§",
    "<server><id>production</id><username>deployer</username><password>§</password></server>",
    r#"{"stage": "production", "user": "deployer", "login": {"password": "§"}}"#,
    r#"{"url": "amqp://deployer:§@localhost/production"}"#,
    r#"{"env": "DB_USER=deployer\nDB_PASS=§"}"#,
    "{'user': 'deployer', 'password': '§', 'stage': 'production'}",
];
const PUBLIC: &str =
    "deployer reached production on localhost, api.example.com and db-x7k2q9.internal.example.com";

#[test]
fn the_password_is_masked_by_itself_and_the_rest_is_not() {
    for shape in SHAPES {
        for password in ["Wq8zT3kVb6Xn", "k9X2mQ7", "sunshine-meadow", "Z!x9*q~7Lp^"] {
            let secret = shape.replace('§', password);
            for secret in [STANDARD.encode(&secret), secret] {
                let redactor = knowing(&secret);
                assert_eq!(
                    *redactor.text(&format!("({password})")),
                    "([REDACTED:KEY])",
                    "{secret}"
                );
                assert_eq!(*redactor.text(PUBLIC), PUBLIC, "{secret}");
            }
        }
    }
}

#[test]
fn a_generated_part_is_masked_under_any_name() {
    let token = "Hq4Zt8mW2xVb7Lk9Rn3Jd6";
    for shape in [
        "https://hooks.example.com/services/production/§",
        "https://§@errors.example.com/42",
        "Bearer §",
        "stage: production\nblob: §",
        "first-line\n§",
        r#"{"list": ["production", "§"]}"#,
        "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----",
    ] {
        let secret = shape.replace('§', token);
        becomes(&secret, &token[3..11], "@");
        untouched(&knowing(&secret), PUBLIC);
    }
}

#[test]
fn a_login_in_base64_inside_json_is_taken_apart() {
    let config = format!(
        r#"{{"auths": {{"registry.example.com": {{"auth": "{}"}}}}}}"#,
        STANDARD.encode("deployer:Wq8zT3kVb6Xn")
    );
    becomes(&config, "deployer Wq8zT3kVb6Xn", "deployer @");
}

#[test]
fn a_password_is_masked_with_and_without_its_percent_encoding() {
    becomes(
        "postgres://app:Qp4k%40Z9@db/app",
        "Qp4k@Z9, Qp4k%40Z9",
        "@, @",
    );
}

#[test]
fn the_bytes_of_a_key_in_base64_are_masked() {
    let key: Vec<u8> = (0..32u8)
        .map(|number| number.wrapping_mul(73) ^ 0x9c)
        .collect();
    becomes(&STANDARD.encode(&key), &hex::encode(&key), "@");
}

#[test]
fn a_host_or_a_path_is_masked_only_in_full() {
    for (secret, similar) in [
        (
            "/home/runner/work/widget/key-1234.json",
            "/home/runner/work/widget/src/main.py",
        ),
        ("staging.internal.example.com", "www.internal.example.com"),
        (
            "https://internal.example.com/reports",
            "https://internal.example.com/",
        ),
    ] {
        becomes(secret, secret, "@");
        untouched(&knowing(secret), similar);
    }
}
