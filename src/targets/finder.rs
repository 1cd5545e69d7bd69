//! Finds a table's rows or columns by the text that a reader sees.

use std::collections::{HashMap, HashSet};

use crate::regions::visible::{folded, seen, without_aside};

pub struct Finder {
    pub exact: HashMap<Vec<String>, Vec<usize>>,
    /// By their texts without asides; those that another key names exactly are left out.
    loose: HashMap<Vec<String>, Vec<(usize, Vec<String>)>>,
}

impl Finder {
    pub fn new(present: impl Iterator<Item = Vec<String>>, wanted: &HashSet<&Vec<String>>) -> Self {
        let (mut exact, mut loose) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, texts) in present.enumerate() {
            let texts: Vec<_> = texts.iter().map(|text| folded(text)).collect();
            exact.entry(texts.clone()).or_default().push(index);
            if !wanted.contains(&texts) {
                loose.entry(bare(&texts)).or_default().push((index, texts));
            }
        }
        Self { exact, loose }
    }

    pub fn find(&self, wanted: &[String]) -> Vec<usize> {
        let fits = |texts: &[String]| {
            let mut pairs = texts.iter().zip(wanted);
            pairs.all(|(text, wanted)| text == wanted || without_aside(text) == wanted)
        };
        self.exact.get(wanted).cloned().unwrap_or_else(|| {
            let close = self.loose.get(&bare(wanted)).into_iter().flatten();
            close
                .filter(|(_, texts)| fits(texts))
                .map(|(index, _)| *index)
                .collect()
        })
    }
}

fn bare(texts: &[String]) -> Vec<String> {
    let before_aside =
        |text: &String| without_aside(text.split(" (").next().unwrap_or(text)).to_owned();
    texts.iter().map(before_aside).collect()
}

pub fn key(markdown: &[String]) -> Vec<String> {
    markdown.iter().map(|text| folded(&seen(text))).collect()
}

pub fn column_key(markdown: &String) -> Vec<String> {
    key(std::slice::from_ref(markdown))
}
