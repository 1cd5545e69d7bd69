//! The Git Data API: blobs, trees, commits and refs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::shapes::NOW;
use super::state::{Answer, Call, Handled, State};

fn unprocessable(message: impl AsRef<str>) -> Answer {
    Answer::error(422, message.as_ref())
}

impl State {
    pub(super) fn reference(&self, status: u16, name: &str) -> Handled {
        let sha = self.tip(name).ok_or_else(Answer::not_found)?;
        let object = json!({"type": "commit", "sha": sha, "url": self.site});
        let body = json!({"ref": format!("refs/{name}"), "node_id": "R", "url": self.site, "object": object});
        Ok(Answer::new(status, body))
    }

    pub(super) fn create_ref(&mut self, call: &Call) -> Handled {
        let name = call.text("ref")?.strip_prefix("refs/");
        let name = name.ok_or_else(|| unprocessable("Reference name must start with 'refs/'"))?;
        if self.tip(name).is_some() {
            return Err(unprocessable("Reference already exists"));
        }
        self.move_ref(name, call.text("sha")?, "")?;
        self.reference(201, name)
    }

    pub(super) fn update_ref(&mut self, name: &str, call: &Call) -> Handled {
        let old = self.existing_tip(name)?;
        let new = call.text("sha")?;
        if call.body["force"] != true && !self.is_ancestor(&old, new) {
            return Err(unprocessable("Update is not a fast forward"));
        }
        let workflows = ["diff-tree", "--quiet", &old, new, "--", ".github/workflows"];
        if self.guards_workflows && self.git(&workflows).is_err() {
            return Err(Answer::error(403, "Resource not accessible by integration"));
        }
        self.move_ref(name, new, &old)?;
        self.close_emptied(name);
        self.reference(200, name)
    }

    pub(super) fn delete_ref(&mut self, name: &str) -> Handled {
        self.existing_tip(name)?;
        let full = format!("refs/{name}");
        self.git(&["update-ref", "-d", &full]).unwrap();
        self.close_emptied(name);
        Ok(Answer::new(204, Value::Null))
    }

    fn existing_tip(&self, name: &str) -> Result<String, Answer> {
        let missing = || unprocessable("Reference does not exist");
        self.tip(name).ok_or_else(missing)
    }

    fn move_ref(&self, name: &str, new: &str, old: &str) -> Result<String, Answer> {
        if !self.has(new, "commit") {
            return Err(unprocessable("Object does not exist"));
        }
        self.git(&["update-ref", &format!("refs/{name}"), new, old])
            .map_err(|_| unprocessable("Reference update failed"))
    }

    pub(super) fn create_blob(&self, call: &Call) -> Handled {
        let content = call.text("content")?;
        let sha = match call.body["encoding"].as_str() {
            Some("base64") => self.store(&BASE64_STANDARD.decode(content).unwrap()),
            _ => self.store(content.as_bytes()),
        };
        Ok(Answer::new(201, json!({"sha": sha, "url": self.site})))
    }

    fn store(&self, content: &[u8]) -> String {
        let args = ["hash-object", "-w", "--stdin"];
        self.git_with(&args, content).unwrap()
    }

    pub(super) fn create_tree(&self, call: &Call) -> Handled {
        // Without `base_tree`, every other file is gone.
        let base = call.text("base_tree").unwrap_or("--empty");
        self.git(&["read-tree", base])
            .map_err(|_| unprocessable("base_tree is not a valid tree oid"))?;
        let entries = call.body["tree"].as_array().filter(|tree| !tree.is_empty());
        let mut changes = String::new();
        for entry in entries.ok_or_else(|| unprocessable("Invalid tree info"))? {
            let path = entry["path"].as_str();
            let mode = entry["mode"].as_str();
            let (path, mode) = path
                .zip(mode)
                .ok_or_else(|| unprocessable("Invalid tree info"))?;
            let object = match (entry["content"].as_str(), entry.get("sha")) {
                (Some(content), None) => format!("{mode} {}", self.store(content.as_bytes())),
                (None, Some(Value::String(sha))) => format!("{mode} {sha}"),
                (None, Some(_)) => {
                    self.git(&["cat-file", "-e", &format!(":{path}")])
                        .map_err(|_| unprocessable("GitRPC::BadObjectState"))?;
                    format!("0 {}", "0".repeat(40))
                }
                _ => return Err(unprocessable("Must supply either tree.sha or tree.content")),
            };
            changes += &format!("{object}\t{path}\0");
        }
        self.git_with(&["update-index", "-z", "--index-info"], changes.as_bytes())
            .map_err(unprocessable)?;
        let sha = self.git(&["write-tree"]).map_err(unprocessable)?;
        let format = "--format=%(objectmode) %(objecttype) %(objectname) %(path)";
        let listing = self.git(&["ls-tree", format, &sha]).unwrap();
        let tree = listing.lines().map(|line| {
            let fields: Vec<_> = line.splitn(4, ' ').collect();
            json!({"mode": fields[0], "type": fields[1], "sha": fields[2], "path": fields[3]})
        });
        let tree: Vec<_> = tree.collect();
        let body = json!({"sha": sha, "url": self.site, "tree": tree, "truncated": false});
        Ok(Answer::new(201, body))
    }

    pub(super) fn create_commit(&self, call: &Call) -> Handled {
        let mut args = vec!["commit-tree", call.text("tree")?];
        for parent in call.body["parents"].as_array().into_iter().flatten() {
            args.extend(["-p", parent.as_str().unwrap()]);
        }
        let sha = self.git_with(&args, call.text("message")?.as_bytes());
        let mut answer = self.commit(201, &sha.map_err(unprocessable)?)?;
        // GitHub signs only what it may attribute to the token's own bot.
        let signed = ["author", "committer", "signature"].map(|field| call.body[field].is_null());
        answer.body["verification"]["verified"] = (signed == [true; 3]).into();
        Ok(answer)
    }

    pub(super) fn commit(&self, status: u16, sha: &str) -> Handled {
        let shown = self.git(&["show", "-s", "--format=%T%x00%P%x00%an%x00%ae%x00%B", sha]);
        let shown = shown.map_err(|_| Answer::not_found())?;
        let fields: Vec<_> = shown.split('\0').collect();
        let link = |sha| json!({"sha": sha, "url": self.site, "html_url": self.site});
        let person = json!({"name": fields[2], "email": fields[3], "date": NOW});
        let parents: Vec<_> = fields[1].split_whitespace().map(link).collect();
        let body = json!({
            "sha": sha, "node_id": "C", "url": self.site, "html_url": self.site,
            "author": person, "committer": person, "message": fields[4],
            "tree": link(fields[0]), "parents": parents,
            "verification": {
                "verified": false, "reason": "unsigned",
                "signature": null, "payload": null, "verified_at": null,
            },
        });
        Ok(Answer::new(status, body))
    }
}
