//! Passes text to a command's stdin, which the command is free not to read.

use std::io::Write;
use std::process::Child;
use std::sync::mpsc::{self, Sender};

use serde::{Deserialize, Serialize};

/// What a command finds on its stdin when it starts.
#[derive(Serialize, Deserialize)]
pub struct FirstInput {
    pub text: String,
    /// Whether stdin stays open after the text, for [`LaterInput`].
    pub stays_open: bool,
}

impl FirstInput {
    /// This text, and then the end of the input.
    pub fn only(text: String) -> Self {
        Self {
            text,
            stays_open: false,
        }
    }
}

/// What pretag tells a keeper about the stdin of a command that runs.
#[derive(Serialize, Deserialize)]
pub enum LaterInput {
    Text(String),
    End,
}

/// The keeper's end of a command's stdin. Text waits here until the command reads it, so that
/// neither the keeper nor pretag ever does.
pub struct InputQueue(Option<Sender<String>>);

impl InputQueue {
    pub fn start(child: &mut Child, first: Option<&FirstInput>) -> Self {
        let (Some(mut pipe), Some(first)) = (child.stdin.take(), first) else {
            return Self(None);
        };
        let (sender, receiver) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            receiver
                .iter()
                .try_for_each(|text| pipe.write_all(text.as_bytes()))
        });
        let mut queue = Self(Some(sender));
        queue.push(LaterInput::Text(first.text.clone()));
        if !first.stays_open {
            queue.push(LaterInput::End);
        }
        queue
    }

    pub fn push(&mut self, input: LaterInput) {
        match (input, &self.0) {
            (LaterInput::Text(text), Some(sender)) => {
                // This fails only if the command has closed its stdin.
                let _ = sender.send(text);
            }
            _ => self.0 = None,
        }
    }
}
