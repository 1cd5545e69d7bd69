//! A headless browser that shows a sandbox's files, and does what a test asks through `probe.js`.

use std::fs;

use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use rustix::process::geteuid;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Sandbox;

pub const PHONE: (f64, f64) = (360.0, 640.0);
pub const DESKTOP: (f64, f64) = (1280.0, 720.0);

/// An element as it is laid out, measured from the corner of the window.
#[derive(Debug, Deserialize)]
pub struct Element {
    pub text: String,
    pub label: Option<String>,
    pub colour: String,
    pub background: String,
    /// The `content` that the style sheet puts before it.
    pub before: String,
    pub counter_set: String,
    pub is_focusable: bool,
    pub is_shown: bool,
    pub hides_its_end: bool,
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Element {
    /// Its text in one line.
    pub fn words(&self) -> String {
        self.text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn is_within(&self, (width, height): (f64, f64)) -> bool {
        self.is_shown
            && self.left >= 0.0
            && self.top >= 0.0
            && self.right <= width
            && self.bottom <= height
    }
}

pub struct Tab {
    browser: Child,
    commands: tokio::sync::mpsc::UnboundedSender<Value>,
    answers: mpsc::Receiver<Value>,
    strays: Arc<Mutex<Vec<String>>>,
    _server: tokio::runtime::Runtime,
}

pub fn in_each_browser(sandbox: &Sandbox, test: impl Fn(&Tab)) {
    for browser in [chromium, firefox] {
        test(&Tab::start(sandbox, browser));
    }
}

fn chromium(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    command
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ])
        .args([
            "--disable-breakpad",
            "--disable-domain-reliability",
            "--no-pings",
        ])
        .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .args(geteuid().is_root().then_some("--no-sandbox"));
    command
}

fn firefox(sandbox: &Sandbox) -> Command {
    let profile = sandbox.outside("firefox");
    fs::create_dir_all(&profile).unwrap();
    fs::write(profile.join("user.js"), include_str!("firefox.prefs")).unwrap();
    let is_there = |name: &&str| sandbox.command(name).arg("--version").output().is_ok();
    let installed = || {
        ["firefox-esr"]
            .into_iter()
            .find(is_there)
            .unwrap_or("firefox")
            .into()
    };
    let mut command = sandbox.command(std::env::var("FIREFOX").unwrap_or_else(|_| installed()));
    command
        .envs([
            ("MOZ_CRASHREPORTER_DISABLE", "1"),
            ("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1"),
        ])
        .args(["--headless", "--no-remote", "--profile"])
        .arg(profile);
    command
}

impl Tab {
    fn start(sandbox: &Sandbox, browser: fn(&Sandbox) -> Command) -> Self {
        let ((commands, queue), (answered, answers)) = (
            tokio::sync::mpsc::unbounded_channel::<Value>(),
            mpsc::channel(),
        );
        let queue = Arc::new(tokio::sync::Mutex::new(queue));
        let strays = Arc::new(Mutex::new(Vec::new()));
        let next = async move |answer: String| {
            let _ = answered.send(serde_json::from_str(&answer).unwrap());
            queue
                .lock()
                .await
                .recv()
                .await
                .unwrap_or_default()
                .to_string()
        };
        let root = sandbox.path("");
        let log = strays.clone();
        let file = async move |uri: Uri| {
            let path = percent_encoding::percent_decode_str(&uri.path()[1..]).decode_utf8_lossy();
            match fs::read(root.join(&*path)) {
                Ok(content) => Html(content).into_response(),
                Err(_) => {
                    log.lock().unwrap().push(uri.path().to_owned());
                    StatusCode::NOT_FOUND.into_response()
                }
            }
        };
        let script = async || {
            (
                [(CONTENT_TYPE, "text/javascript")],
                include_str!("probe.js"),
            )
        };
        let app = Router::new()
            .route("/", get(async || Html(include_str!("probe.html"))))
            .route("/probe.js", get(script))
            .route("/next", post(next))
            .fallback(file);
        let server = tokio::runtime::Runtime::new().unwrap();
        let listener = server
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let mut command = browser(sandbox);
        command.arg(format!("http://{}/", listener.local_addr().unwrap()));
        server.spawn(axum::serve(listener, app).into_future());

        #[expect(
            clippy::print_stdout,
            reason = "a failing test then says in which browser"
        )]
        {
            println!("In {:?}:", command.get_program());
        }
        let command = command.stdout(Stdio::null()).stderr(Stdio::null());
        let tab = Self {
            browser: command.spawn().unwrap(),
            commands,
            answers,
            strays,
            _server: server,
        };
        tab.answer();
        tab
    }

    /// The limit only keeps a broken test from hanging.
    #[track_caller]
    fn answer(&self) -> Value {
        let mut answer = self.answers.recv_timeout(Duration::from_secs(180)).unwrap();
        assert!(answer["error"].is_null(), "{answer}");
        answer["ok"].take()
    }

    #[track_caller]
    fn ask(&self, command: Value) -> Value {
        self.commands.send(command).unwrap();
        self.answer()
    }

    /// `path` is in the sandbox's repository.
    pub fn open(&self, path: &str, (width, height): (f64, f64)) {
        // With a new address, the browser keeps neither the scroll position nor an old copy.
        let path = format!("/{path}?{width}");
        self.ask(json!({ "do": "open", "path": path, "width": width, "height": height }));
    }

    pub fn all(&self, selector: &str) -> Vec<Element> {
        serde_json::from_value(self.ask(json!({ "do": "all", "selector": selector }))).unwrap()
    }

    #[track_caller]
    pub fn one(&self, selector: &str) -> Element {
        let mut all = self.all(selector);
        assert_eq!(all.len(), 1, "{selector}: {all:#?}");
        all.remove(0)
    }

    pub fn words(&self, selector: &str) -> Vec<String> {
        self.all(selector).iter().map(Element::words).collect()
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.ask(json!({ "do": "click", "selector": selector }));
    }

    /// Applies the page's rules for this medium, such as `print`, as if the browser were in it.
    pub fn pretend(&self, medium: &str) {
        self.ask(json!({ "do": "pretend", "medium": medium }));
    }

    /// Follows the first such link to another page.
    #[track_caller]
    pub fn visit(&self, selector: &str) {
        self.ask(json!({ "do": "visit", "selector": selector }));
    }

    /// Opens every fold.
    pub fn unfold(&self) {
        self.ask(json!({ "do": "unfold" }));
    }

    /// What the first such link leads to.
    #[track_caller]
    pub fn follow(&self, selector: &str) -> String {
        let content = self.ask(json!({ "do": "follow", "selector": selector }));
        content.as_str().expect("the link leads nowhere").to_owned()
    }

    /// The page's `title`, how many `resources` it loaded, and whether it `overflows` sideways.
    pub fn state(&self) -> Value {
        self.ask(json!({ "do": "state" }))
    }

    /// The requests for anything but a file, since the last call.
    pub fn strays(&self) -> Vec<String> {
        std::mem::take(&mut self.strays.lock().unwrap())
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let _ = self.browser.kill();
        let _ = self.browser.wait();
    }
}
