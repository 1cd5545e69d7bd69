//! Seals, tracked versions, and the flows of docs/guides/releasing.md.

mod backports;
mod cost;
mod flows;
mod interrupted;
mod repeated;
mod seals;
mod shipped;
mod upstream;

use serde_json::Value;

use crate::support::{Sandbox, files_under, read_json};

/// `live` fails while `src/app.txt` says `broken`, and adds a line to `bill` in HOME for each run.
const LIVE: &str = r#"
[gates.live]
watch = ["src"]
run = 'echo call >> "$HOME/bill"; ! grep -q broken src/app.txt'
"#;

impl Sandbox {
    #[track_caller]
    fn run_and_commit(&self, args: &[&str]) {
        self.run(args);
        self.pretag(&["record"]).exits(0);
        self.commit();
    }

    fn change_app(&self, content: &str) -> String {
        self.write("src/app.txt", content);
        self.commit()
    }

    fn seals(&self) -> Vec<Value> {
        let files = files_under(&self.path(".pretag/releases"));
        files.iter().map(|file| read_json(file)).collect()
    }

    fn calls(&self) -> usize {
        self.read("../home/bill").lines().count()
    }

    /// Asserts that each of these releases holds, and that the matrix has them in this order.
    #[track_caller]
    fn has_released(&self, tags: &[&str]) {
        let page = self.read("docs/compatibility.md");
        let places: Vec<_> = tags.iter().map(|tag| page.find(tag)).collect();
        assert!(places.is_sorted() && places[0].is_some(), "{page}");
        for tag in tags {
            self.pretag(&["seal", tag, "--check"]).exits(0);
        }
        self.pretag(&["record", "--check"]).exits(0);
    }
}
