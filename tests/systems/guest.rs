//! The pretag under test: this system's own, or the Windows one under Wine.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::net::{TcpListener, TcpStream};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::{KEY, PRETAG, Ran, Sandbox, eventually};

/// The folder with `pretag.exe`, which `.ci/with-wine` names.
fn wine_build() -> Option<PathBuf> {
    std::env::var_os("PRETAG_TEST_WINE").map(PathBuf::from)
}

pub fn is_wine() -> bool {
    wine_build().is_some()
}

pub fn is_windows() -> bool {
    cfg!(windows) || is_wine()
}

/// A sandbox, in which `pretag` is still this system's own.
pub struct Guest {
    sandbox: Sandbox,
    calls: TcpListener,
}

impl Deref for Guest {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Guest {
    /// Each gate can run `actor`, and the programs in `bin` beside the repository.
    pub fn new(config: &str) -> Self {
        let calls = TcpListener::bind("127.0.0.1:0").unwrap();
        calls.set_nonblocking(true).unwrap();
        let address = calls.local_addr().unwrap().to_string();
        let sandbox = Sandbox::new(&config.replace("TEST_ADDRESS_VALUE", &address));
        // Wine has a home folder of its own.
        sandbox.git(&["config", "user.name", "Test Maintainer"]);
        sandbox.git(&["config", "user.email", "maintainer@example.invalid"]);
        Self { sandbox, calls }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let build = wine_build().unwrap_or(Path::new(PRETAG).parent().unwrap().to_owned());
        let own = [self.outside("bin"), build.join("examples")];
        let actor = own[1].join(if is_windows() { "actor.exe" } else { "actor" });
        assert!(actor.exists(), "run `cargo build --example actor` first");
        let mut command = self
            .sandbox
            .command(if is_wine() { "wine" } else { PRETAG });
        if is_wine() {
            let settings = std::env::vars().filter(|(name, _)| name.starts_with("WINE"));
            let path = own.map(|folder| format!("Z:{};", folder.display()).replace('/', "\\"));
            command
                .arg(build.join("pretag.exe"))
                .envs(settings)
                // Where Debian's Wine finds its server.
                .env("TMPDIR", std::env::temp_dir())
                .env("LC_ALL", "C.UTF-8")
                .env(
                    "WINEPATH",
                    path.concat() + &std::env::var("WINEPATH").unwrap(),
                );
        } else {
            let usual = std::env::var_os("PATH").unwrap();
            let path = own.into_iter().chain(std::env::split_paths(&usual));
            command.env("PATH", std::env::join_paths(path).unwrap());
        }
        command.args(args).env("API_KEY", KEY);
        command
    }

    pub fn guest(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// `pretag run` with JSON results.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.guest(&[&["run", "--format", "json"], args].concat())
    }

    /// The same, not waited for.
    pub fn start_run(&self, args: &[&str]) -> Child {
        let mut command = self.command(&[&["run", "--format", "json"], args].concat());
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        piped.spawn().unwrap()
    }

    /// Waits for the next actor that lingers.
    pub fn lingerer(&self) -> Lingerer {
        let mut call = None;
        eventually("an actor's call", || {
            call = self.calls.accept().ok();
            call.is_some()
        });
        let (call, _) = call.unwrap();
        call.set_nonblocking(false).unwrap();
        // Only so that a broken test does not hang. macOS refuses it if the caller is gone already.
        let _ = call.set_read_timeout(Some(Duration::from_secs(60)));
        Lingerer(BufReader::new(call))
    }
}

pub struct Lingerer(BufReader<TcpStream>);

impl Lingerer {
    /// The lane's HOME, as this test can reach it. Ask while the actor is alive.
    pub fn home(&mut self) -> PathBuf {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        match line.trim_end().split_once(':').filter(|_| is_wine()) {
            None => line.trim_end().into(),
            Some((drive, rest)) => {
                let prefix = std::env::var("WINEPREFIX").unwrap();
                let drive = drive.to_lowercase();
                format!("{prefix}/dosdevices/{drive}:{}", rest.replace('\\', "/")).into()
            }
        }
    }

    #[track_caller]
    pub fn assert_gone(mut self) {
        let end = self.0.read_to_end(&mut Vec::new()).map_err(|it| it.kind());
        assert!(
            matches!(
                end,
                Ok(_) | Err(ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted)
            ),
            "the process is still there: {end:?}"
        );
    }
}
