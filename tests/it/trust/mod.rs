//! Who said so: SSH signatures, the rules of trust, and what a release discloses about its rules.
//! Sigstore bundles need Node to make, and are tested in `tests/workflows`.

mod rules;
mod sealed;
mod signers;
mod ssh;
mod zipped;

use crate::support::{Ran, Sandbox, files_under};

const ALICE: &str = "alice@example.invalid";
const MATRIX: &str = "docs/compatibility.md";
const TRUST: &str = "[trust]\nsigners = '.github/allowed_signers'\n";

/// `live` fails while the file `fails` exists beside the repository.
const LIVE: &str = "[gates.live]\nwatch = ['src']\nrun = 'test ! -e ../fails'\n";

/// Alice's key is listed, and Mallory's is not. Both lie beside the repository.
fn project(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{TRUST}{config}"));
    for name in ["alice", "mallory"] {
        sandbox.make_key(name);
    }
    sandbox.allow("");
    sandbox.commit();
    sandbox
}

fn signed_live() -> Sandbox {
    project(&format!("{LIVE}evidence = 'signed'\n"))
}

impl Sandbox {
    fn allow(&self, options: &str) {
        let line = format!("{ALICE} {options} {}", self.read("../alice.pub"));
        self.write(".github/allowed_signers", line);
    }

    /// Records the waiting receipts, and clears them away.
    #[track_caller]
    fn record_as(&self, name: Option<&str>) -> Ran {
        let key = name.map(|name| format!("--sign-key=../{name}"));
        let args: Vec<_> = ["record"].into_iter().chain(key.as_deref()).collect();
        let ran = self.pretag(&args).exits(0);
        std::fs::remove_dir_all(self.path("pretag-receipts")).unwrap();
        self.commit();
        ran
    }

    #[track_caller]
    fn run_as(&self, name: Option<&str>) -> Ran {
        self.run(&[]);
        self.record_as(name)
    }

    fn judged(&self) -> Ran {
        self.pretag(&["check", "--format", "json"])
    }

    #[track_caller]
    fn live_is(&self, state: &str) -> Ran {
        let ran = self.judged();
        assert_eq!(ran.lane("live")["state"], state, "{}", ran.output());
        ran
    }

    /// The last file, by name, in this folder of `.pretag`.
    fn last_in(&self, folder: &str) -> String {
        let file = files_under(&self.path(&format!(".pretag/{folder}")))
            .pop()
            .unwrap();
        format!(".pretag/{folder}/{}", file.file_name().unwrap().display())
    }
}
