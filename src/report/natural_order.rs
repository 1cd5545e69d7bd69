//! Sorts text so that 3.9 comes before 3.13.

/// A sort key under which runs of digits compare as numbers, and come before other text.
pub fn natural_key(text: &str) -> Vec<(usize, &[u8])> {
    text.as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        .map(|run| (magnitude(run), run))
        .collect()
}

/// How many significant digits a number has. Any other run ranks after every number.
fn magnitude(run: &[u8]) -> usize {
    if run.first().is_some_and(u8::is_ascii_digit) {
        run.iter().skip_while(|&&digit| digit == b'0').count()
    } else {
        usize::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_their_value() {
        let rising = ["3.9", "3.13", "3.13t", "10", "py2", "py10"];
        assert!(rising.map(natural_key).is_sorted());
    }
}
