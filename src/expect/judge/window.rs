//! Notices a server that dropped part of the evidence to fit its context window.
//!
//! Such a server still answers, and only its count of input tokens shows the cut.

use super::answer::Unusable;
use super::question::Question;

/// No server cuts a prompt that has fewer tokens than this.
const SMALLEST_WINDOW: u64 = 512;
/// Hardly any token holds more letters and digits than this.
const LONGEST_TOKEN_BYTES: usize = 16;
/// Logs and code have fewer bytes to a token than this, and prose has hardly more.
const USUAL_TOKEN_BYTES: u64 = 4;
/// How far from the window's size the count of a prompt lies that was cut to fit it.
const WINDOW_MARGIN: u64 = 4;

/// Refuses an answer if the server counted too few tokens to have read the whole question.
pub fn check_read_whole(question: &Question, tokens_read: Option<u64>) -> Result<(), Unusable> {
    // A server that does not count says 0, or nothing.
    let Some(tokens_read @ 1..) = tokens_read else {
        return Ok(());
    };
    let prompt = question.prompt();
    let fewest = fewest_tokens(&prompt);
    let is_too_few = fewest > SMALLEST_WINDOW && tokens_read < fewest;
    let is_clipped =
        fills_a_window(tokens_read) && prompt.len() as u64 > tokens_read * USUAL_TOKEN_BYTES;
    if !is_too_few && !is_clipped {
        return Ok(());
    }
    let message = format!(
        "the judge's server read only {tokens_read} tokens of {} bytes, so it cut the evidence; \
         raise its context length, or give it less to read",
        prompt.len()
    );
    Err(Unusable::new(message, ""))
}

/// A count that every tokenizer exceeds. Each word or number takes a token, but for the few that
/// share one, as in "don't".
fn fewest_tokens(text: &str) -> u64 {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let tokens: usize = words
        .map(|word| word.len().div_ceil(LONGEST_TOKEN_BYTES))
        .sum();
    tokens as u64 * 9 / 10
}

/// Windows are powers of two. A count that is one shows a cut that is too small to show otherwise.
fn fills_a_window(tokens: u64) -> bool {
    (11..=20).any(|power| tokens.abs_diff(1 << power) <= WINDOW_MARGIN)
}
