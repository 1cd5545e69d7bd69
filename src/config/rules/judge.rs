//! The rules for `[judge]`.

use http::{HeaderName, HeaderValue};

use crate::config::{
    Answerer, ConfigPlace, Judge, Provider, SecretHeader, ShortOrLong, is_env_name,
};
use crate::support::error::{Remedy, Result};
use crate::support::http::credential_url;

/// The headers that pretag sets on every request.
const RESERVED_HEADERS: [&str; 4] = [
    "host",
    "content-type",
    "content-length",
    "transfer-encoding",
];

pub fn check(judge: &Judge, place: &ConfigPlace) -> Result<()> {
    let answerer = place
        .check(judge.answerer())
        .remedy("give `provider` with `model`, or else `run`")?;
    let Answerer::Model(model) = answerer else {
        return Ok(());
    };
    check_headers(judge, model.provider, &place.child("headers"))?;
    // A server of the user's own may need no key, but a provider's does.
    if let Some(address) = model.base_url {
        place.child("base-url").check(credential_url(address))?;
        return Ok(());
    }
    place.ensure(
        judge.secret.is_some(),
        "the judge has no `secret`",
        "name the environment variable that holds its key",
    )
}

fn check_headers(judge: &Judge, provider: Provider, headers_place: &ConfigPlace) -> Result<()> {
    let mut taken_names = RESERVED_HEADERS.to_vec();
    if judge.secret.is_some() {
        let (key_header, _) = provider.key_header();
        taken_names.push(key_header);
    }
    for (name, value) in &judge.headers {
        let place = headers_place.child(name);
        place.ensure(
            name.parse::<HeaderName>().is_ok(),
            "this is not a header's name",
            "use letters, digits and `-`",
        )?;
        place.ensure(
            !taken_names
                .iter()
                .any(|taken| taken.eq_ignore_ascii_case(name)),
            "this header is set already, by pretag or by an earlier key",
            "remove it",
        )?;
        taken_names.push(name);
        match value {
            ShortOrLong::Short(text) => place.ensure(
                text.parse::<HeaderValue>().is_ok() && !text.contains("{{"),
                "a header's value is one line of text, and no template",
                "write the value itself, or `{ secret = \"NAME\" }`",
            )?,
            ShortOrLong::Long(SecretHeader { secret }) => place.ensure(
                is_env_name(secret),
                "this `secret` is not the name of an environment variable",
                "name the variable that holds the header's value",
            )?,
        }
    }
    Ok(())
}
