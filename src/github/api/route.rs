//! Builds the URL of a request, escaped so that a branch or file name cannot change its meaning.

use url::Url;

/// A path and query, usually below `/repos/OWNER/NAME`.
#[derive(Debug, Clone)]
pub struct Route {
    /// Whether this is the GraphQL endpoint.
    pub(super) is_graphql: bool,
    /// Whether the path starts at the API's root, and not at the repository.
    is_from_root: bool,
    path: String,
    /// Segments that follow the path. A slash in one of them is escaped like any other character.
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
}

impl Route {
    /// Takes a path that is not escaped yet.
    pub fn new(path: impl Into<String>) -> Self {
        Self {
            is_graphql: false,
            is_from_root: false,
            path: path.into(),
            segments: Vec::new(),
            query: Vec::new(),
        }
    }

    /// The route of the repository itself.
    pub(super) fn repository() -> Self {
        Self::new("")
    }

    /// A route outside the repository, such as `orgs/NAME`.
    pub(super) fn from_root(path: impl Into<String>) -> Self {
        Self {
            is_from_root: true,
            ..Self::new(path)
        }
    }

    pub(super) fn graphql() -> Self {
        Self {
            is_graphql: true,
            ..Self::new("graphql")
        }
    }

    /// Appends a name that may contain slashes as a single segment.
    pub fn segment(mut self, name: &str) -> Self {
        self.segments.push(name.to_owned());
        self
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    /// The whole URL of this route below `base`.
    pub(super) fn below(&self, base: &Url) -> Url {
        let mut url = base.clone();
        if let Ok(mut url_path) = url.path_segments_mut() {
            if self.is_from_root {
                // These are `repos`, the owner and the name.
                url_path.pop().pop().pop();
            }
            let parts = self.path.split('/').filter(|part| !part.is_empty());
            url_path.pop_if_empty().extend(parts).extend(&self.segments);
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
        let route = Route::new("environments").segment("eu/live");
        assert_eq!(route.below(&base).path(), "/api/v3/environments/eu%2Flive");
    }
}
