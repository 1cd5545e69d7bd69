//! What the steps of the `systems` tests run, since those can count on no shell.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;

type Done<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Done {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let mut out = io::stdout();
    match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--version"] => writeln!(out, "actor 1.2.3")?,
        ["say", words @ ..] => words.iter().try_for_each(|word| write!(out, "<{word}>"))?,
        ["env"] => {
            std::env::vars().try_for_each(|(name, value)| writeln!(out, "{name}={value}"))?
        }
        ["cat"] => drop(io::copy(&mut io::stdin(), &mut out)?),
        ["cat", path] => out.write_all(&fs::read(expand(path)?)?)?,
        ["write", path, text] => write(&expand(path)?, text)?,
        ["append", path, text] => {
            let path = expand(path)?;
            let before = fs::read_to_string(&path)?;
            std::thread::sleep(Duration::from_millis(200));
            write(&path, &format!("{before}{text}"))?;
        }
        ["protect", path] => {
            let mut permissions = fs::metadata(path)?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(path, permissions)?;
        }
        ["edit-and-restore", path] => {
            let content = fs::read(path)?;
            let modified = fs::metadata(path)?.modified()?;
            fs::write(path, "edited")?;
            fs::write(path, content)?;
            File::options()
                .write(true)
                .open(path)?
                .set_modified(modified)?;
        }
        ["flood"] => {
            for number in 0..3000 {
                writeln!(out, "{number:01000}")?;
            }
            writeln!(out, "the end")?;
        }
        ["exit", code] => process::exit(code.parse()?),
        ["abort"] => process::abort(),
        ["linger"] => linger()?,
        // Its child leaves a lingering orphan, and has ended by the time that it goes on.
        ["orphan", then @ ..] => {
            Command::new(std::env::current_exe()?)
                .arg("desert")
                .status()?;
            if then == ["linger"] {
                linger()?;
            }
        }
        ["desert"] => {
            let mut command = Command::new(std::env::current_exe()?);
            let child = command
                .arg("linger")
                .stdout(process::Stdio::piped())
                .spawn()?;
            child.stdout.ok_or("no output")?.read_exact(&mut [0])?;
        }
        ["tidy"] => tidy()?,
        other => return Err(format!("no such part: {other:?}").into()),
    }
    Ok(out.flush()?)
}

/// Replaces a first part such as `$HOME`.
fn expand(path: &str) -> Done<String> {
    let Some(path) = path.strip_prefix('$') else {
        return Ok(path.to_owned());
    };
    let (name, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    Ok(std::env::var(name)? + rest)
}

fn write(path: &str, text: &str) -> Done {
    fs::create_dir_all(Path::new(path).parent().ok_or("no folder")?)?;
    Ok(fs::write(path, text)?)
}

/// Calls the test, which sees this process's end as the end of the call, and tells it the lane's HOME.
fn call() -> Done<TcpStream> {
    let mut test = TcpStream::connect(std::env::var("TEST_ADDRESS")?)?;
    writeln!(test, "{}", std::env::var("HOME")?)?;
    writeln!(io::stdout(), "lingering")?;
    Ok(test)
}

fn linger() -> Done {
    Ok(call()?.read_to_end(&mut Vec::new()).map(drop)?)
}

/// Lingers until it is asked to stop, and then says so.
#[tokio::main(flavor = "current_thread")]
async fn tidy() -> Done {
    #[cfg(unix)]
    let mut asked = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut asked = tokio::signal::windows::ctrl_c()?;
    let _test = call()?;
    asked.recv().await;
    Ok(writeln!(io::stdout(), "tidied up")?)
}
