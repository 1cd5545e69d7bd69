//! An address below `/repos/OWNER/NAME`, escaped so that a branch or file name stays a name.

use url::Url;

#[derive(Debug, Clone)]
pub struct Route {
    /// The one address that lies elsewhere.
    pub(super) is_graphql: bool,
    path: String,
    /// Further parts of the path, in which a slash is a character.
    names: Vec<String>,
    query: Vec<(&'static str, String)>,
}

impl Route {
    /// `path` is not escaped yet; the empty path is the repository itself.
    pub fn new(path: impl Into<String>) -> Self {
        Self {
            is_graphql: false,
            path: path.into(),
            names: Vec::new(),
            query: Vec::new(),
        }
    }

    pub(super) fn graphql() -> Self {
        Self {
            is_graphql: true,
            ..Self::new("graphql")
        }
    }

    pub fn name(mut self, name: &str) -> Self {
        self.names.push(name.to_owned());
        self
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn below(&self, base: &Url) -> Url {
        let mut url = base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            let parts = self.path.split('/').filter(|part| !part.is_empty());
            segments.pop_if_empty().extend(parts).extend(&self.names);
        }
        for (name, value) in &self.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_and_the_prefix_is_kept() {
        let base = Url::parse("https://git.example.invalid/api/v3/").unwrap();
        let route = Route::new("git/ref/heads/fix#1/50%?").query("head", "acme:a&b");
        assert_eq!(
            route.below(&base).as_str(),
            "https://git.example.invalid/api/v3/git/ref/heads/fix%231/50%25%3F?head=acme%3Aa%26b"
        );
        let route = Route::new("environments").name("eu/live");
        assert_eq!(route.below(&base).path(), "/api/v3/environments/eu%2Flive");
    }
}
