//! A reader who types what a page shows, in a new repository. GitHub and the model's provider are
//! stand-ins on loopback.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::page::{Block, Page};
use crate::relay::provider::{MockProvider, reply};
use crate::standin::{Artifact, StandIn};
use crate::support::{PRETAG, Ran, Sandbox, files_under, project_path};
use crate::workflow::ACTION;

const APPEND_MARK: &str = "# Add to pretag.toml";

/// Each command has a shell of its own, which takes over the last one's variables and folder.
const PROLOGUE: &str = r#"
source "$READER_STATE"
trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$READER_STATE"' EXIT
set -aeo pipefail
"#;

pub struct Reader {
    sandbox: Sandbox,
    hub: StandIn,
    /// What the last `sh` block printed.
    printed: String,
}

impl Reader {
    pub fn follow(page: &Page) {
        let mut reader = Self::in_world_of(page);
        let mut blocks = page.blocks().into_iter().peekable();
        while let Some(mut block) = blocks.next() {
            let place = format!("{}:{}", page.name, block.line);
            block.text = block.text.replace("OWNER/pretag@COMMIT", ACTION);
            reader.take(&block, &place);
            // A config that no command follows must at least be valid.
            if block.language == "toml" && blocks.peek().is_none_or(|next| next.language == "toml")
            {
                reader.run_script("pretag plan", &place);
            }
        }
    }

    /// Sets up the repository and the programs that `fixtures/manual` has for this page.
    fn in_world_of(page: &Page) -> Self {
        let name = page.path().file_stem().unwrap().to_ascii_lowercase();
        let world = project_path("fixtures/manual").join(name);
        let sandbox = Sandbox::empty();
        let bin = sandbox.outside("bin");
        copy_files(&project_path("fixtures/manual/bin"), &bin);
        copy_files(&world.join("bin"), &bin);
        copy_files(&world.join("repo"), &sandbox.path(""));
        sandbox.commit();

        let state = sandbox.outside("state.sh");
        fs::write(&state, "").unwrap();
        let built = Path::new(PRETAG).parent().unwrap().display();
        let inherited = std::env::var("PATH").unwrap();
        let hub = StandIn::start(&sandbox);
        let origin = hub.git(&["rev-parse", "--absolute-git-dir"]);
        let sandbox = hub
            .connect(echoing_provider().serve(sandbox))
            .with_env("NO_PROXY", "127.0.0.1")
            .with_env("PATH", &format!("{}:{built}:{inherited}", bin.display()))
            .with_env("READER_ORIGIN", &origin)
            .with_env("READER_STATE", state.to_str().unwrap());

        let reader = Self {
            sandbox,
            hub,
            printed: String::new(),
        };
        if let Ok(setup) = fs::read_to_string(world.join("setup.sh")) {
            reader.enter(&setup).exits(0);
        }
        reader
    }

    fn take(&mut self, block: &Block, place: &str) {
        if let Some(file) = named_file(&block.text) {
            return self.write(file, &block.text);
        }
        match block.language.as_str() {
            "toml" => self.write_config(&block.text),
            "sh" => self.printed = self.run_script(&block.text, place),
            "text" => self.compare_output(&block.text, place),
            "test" if block.text == "merge" => {
                let newest = self.hub.open_pulls().pop();
                let newest = newest.unwrap_or_else(|| panic!("{place}: no pull request is open"));
                self.hub.squash(newest.number);
            }
            "test" if block.text == "create the environment live, with PROVIDER_API_KEY" => {
                let secrets = vec!["PROVIDER_API_KEY".to_owned()];
                self.hub.state().settings.environments = vec![("live", secrets)];
            }
            "test" => {
                self.run_script(&block.text, place);
            }
            _ => {}
        }
    }

    fn enter(&self, command: &str) -> Ran {
        let script = format!("{PROLOGUE}{command}");
        Ran::of(self.sandbox.command("bash").args(["-c", &script]))
    }

    fn folder(&self) -> PathBuf {
        self.enter("pwd").stdout.trim().into()
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.folder().join(file);
        self.sandbox.write(path.to_str().unwrap(), text);
    }

    fn write_config(&self, text: &str) {
        let mut config = text.to_owned();
        if text.starts_with(APPEND_MARK) {
            let earlier = fs::read_to_string(self.folder().join("pretag.toml")).unwrap();
            config = format!("{earlier}\n{text}");
        }
        self.write("pretag.toml", &config);
    }

    /// Runs each command, insists on its exit code, and returns all that they printed.
    fn run_script(&self, script: &str, place: &str) -> String {
        let stated_exit = Regex::new(r"\s#.*\bexits (\d+)").unwrap();
        let mut printed = String::new();
        for command in self.split_commands(script) {
            if let Some(arguments) = command.strip_prefix("pretag dispatch") {
                self.play_workflow(arguments);
            }
            let stated = stated_exit.captures(&command);
            let wanted = stated.map_or(0, |found| found[1].parse().unwrap());
            let ran = self.enter(&command);
            printed += &format!("{}{}", ran.stderr, ran.stdout);
            assert_eq!(ran.code, Some(wanted), "{place}: {command}\n{printed}");
        }
        printed
    }

    /// A command ends with the first line at which bash finds it complete.
    fn split_commands(&self, script: &str) -> Vec<String> {
        let mut commands = Vec::new();
        let mut command = String::new();
        for line in script.lines() {
            command += &format!("{line}\n");
            let parsed = Ran::of(self.sandbox.command("bash").args(["-nc", &command]));
            if parsed.stderr.is_empty() && !line.ends_with('\\') {
                commands.push(std::mem::take(&mut command));
            }
        }
        assert!(command.is_empty(), "this never ends: {command}");
        commands
    }

    /// Does in a fresh clone what the dispatched workflow would do, and has the stand-in serve the
    /// receipts. The workflow itself runs under act, in tests/workflows.
    fn play_workflow(&self, arguments: &str) {
        let zip = self.sandbox.outside("receipts.zip");
        let player = project_path("fixtures/manual/play-workflow");
        let command = format!(
            "bash '{}' '{}' {arguments}",
            player.display(),
            zip.display()
        );
        self.enter(&command).exits(0);
        let uploaded = fs::read(&zip).map(|bytes| Artifact::new("pretag-receipts-all", bytes));
        self.hub.state().actions.next.artifacts = uploaded.into_iter().collect();
    }

    fn compare_output(&self, shown: &str, place: &str) {
        let printed: Vec<_> = self.printed.lines().map(single_spaced).collect();
        for line in shown.lines().map(single_spaced) {
            let pieces: Vec<_> = line.split('…').map(regex::escape).collect();
            let pattern = Regex::new(&pieces.join(".*")).unwrap();
            assert!(
                printed.iter().any(|found| pattern.is_match(found)),
                "{place}: wanted `{line}` in:\n{}",
                self.printed
            );
        }
    }
}

/// Returns the path in a first line such as `# .github/workflows/pages.yml` or `// smoke.mjs`.
fn named_file(text: &str) -> Option<&str> {
    let comment = Regex::new(r"\A(?:#|//) ([\w./-]*[./][\w./-]*\w)\n").unwrap();
    let file = comment.captures(text)?.get(1)?.as_str();
    (file != "pretag.toml").then_some(file)
}

fn single_spaced(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn copy_files(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

/// A model that answers with the request that it got, in Anthropic's format.
fn echoing_provider() -> MockProvider {
    MockProvider::start(|request, out| {
        let answer = serde_json::json!({
            "type": "message",
            "model": "claude-sonnet-4-5",
            "content": [{ "type": "text", "text": request.body }],
            "usage": { "input_tokens": 20_000, "output_tokens": 1_000 },
        });
        reply(out, 200, &answer.to_string())
    })
}
