//! Where new rows, columns and JSON keys go among the old ones, which never move.
//!
//! Each function takes the old items followed by the new, and gives their indexes in the new order.

use std::cmp::Ordering;

use crate::config::AddRows;
use crate::support::version::Version;

pub enum RowOrder {
    AsAdded,
    /// By the version in this key column, if the table is sorted that way already.
    AsFound(usize),
    /// By all key columns, so that the order of recording leaves no trace. True for each that holds
    /// a release or an upstream version.
    Sorted(Vec<bool>),
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    NewestFirst,
    OldestFirst,
}

use Direction::{NewestFirst, OldestFirst};

#[derive(Clone)]
struct Label<'a> {
    version: Option<Version>,
    text: &'a str,
}

impl<'a> Label<'a> {
    fn of(text: &'a str) -> Self {
        let dotted = || {
            numbers(text)
                .iter()
                .map(u64::to_string)
                .collect::<Vec<_>>()
                .join(".")
        };
        Self {
            version: Version::parse(text).or_else(|| Version::parse(&dotted())),
            text,
        }
    }

    /// What has no version comes last.
    fn by_version(&self, other: &Self, direction: Direction) -> Ordering {
        match (&self.version, &other.version) {
            (Some(own), Some(other)) if direction == NewestFirst => other.cmp(own),
            (Some(own), Some(other)) => own.cmp(other),
            (own, other) => own.is_none().cmp(&other.is_none()),
        }
    }

    fn compare(&self, other: &Self, direction: Direction) -> Ordering {
        self.by_version(other, direction)
            .then(self.text.cmp(other.text))
    }
}

pub fn numbers(text: &str) -> Vec<u64> {
    let runs = text.split(|c: char| !c.is_ascii_digit());
    runs.filter_map(|run| run.parse().ok()).collect()
}

/// `keys` has each key column's position in the table, and its text in every row.
pub fn rows(
    keys: &[(usize, Vec<String>)],
    old: usize,
    add_rows: AddRows,
    order: &RowOrder,
) -> Vec<usize> {
    let Some((_, first)) = keys.first() else {
        return Vec::new();
    };
    let labels = |key: usize| {
        keys[key]
            .1
            .iter()
            .map(|text| Label::of(text))
            .collect::<Vec<_>>()
    };
    match (order, add_rows) {
        (RowOrder::Sorted(versioned), _)
            if add_rows == AddRows::Auto || versioned.contains(&true) =>
        {
            let mut from_left = Vec::from_iter(0..keys.len().min(versioned.len()));
            from_left.sort_by_key(|key| keys[*key].0);
            let main = from_left.iter().position(|key| versioned[*key]);
            let directions: &[_] = match add_rows {
                AddRows::Top => &[NewestFirst],
                AddRows::Bottom => &[OldestFirst],
                AddRows::Auto | AddRows::Never => &[NewestFirst, OldestFirst],
            };
            return merged(
                &from_left.into_iter().map(labels).collect::<Vec<_>>(),
                main,
                old,
                directions,
            );
        }
        (RowOrder::AsFound(key), AddRows::Auto) if *key < keys.len() => {
            let labels = labels(*key);
            let is_sorted =
                |direction| labels[..old].is_sorted_by(|a, b| a.by_version(b, direction).is_le());
            if is_sorted(NewestFirst) != is_sorted(OldestFirst)
                && labels.iter().all(|label| label.version.is_some())
            {
                let direction = if is_sorted(NewestFirst) {
                    NewestFirst
                } else {
                    OldestFirst
                };
                let mut order = Vec::from_iter(0..labels.len());
                order.sort_by(|a, b| labels[*a].by_version(&labels[*b], direction));
                return order;
            }
        }
        _ => {}
    }
    let mut order = Vec::from_iter(0..first.len());
    if add_rows == AddRows::Top || (add_rows == AddRows::Auto && continues_upwards(first, old)) {
        order.rotate_left(old);
    }
    order
}

/// A key column has no title here.
pub fn columns(titles: &[Option<String>], old: usize) -> Vec<usize> {
    let labels = titles
        .iter()
        .map(|title| Label::of(title.as_deref().unwrap_or_default()));
    merged(
        &[labels.collect()],
        Some(0),
        old,
        &[OldestFirst, NewestFirst],
    )
}

pub fn keys(keys: &[&str], old: usize) -> Vec<usize> {
    merged(
        &[keys.iter().map(|key| Label::of(key)).collect()],
        Some(0),
        old,
        &[NewestFirst, OldestFirst],
    )
}

/// Whether the old rows list the newest version first, and the new ones are newer still.
fn continues_upwards(texts: &[String], old: usize) -> bool {
    let versions: Vec<_> = texts.iter().map(|text| numbers(text)).collect();
    let (before, added) = versions.split_at(old);
    old >= 2
        && !before[old - 1].is_empty()
        && before.is_sorted_by(|a, b| a >= b)
        && before[0] > before[old - 1]
        && added.iter().all(|version| *version >= before[0])
}

/// Each of `fields` has a label for every item, and `main` is the one that holds the versions.
/// The first of `directions` that the old items have is kept.
fn merged(
    fields: &[Vec<Label>],
    main: Option<usize>,
    old: usize,
    directions: &[Direction],
) -> Vec<usize> {
    let count = fields.first().map_or(0, Vec::len);
    let is_numbered = |at: &usize| main.is_none_or(|main| fields[main][*at].version.is_some());
    let compare = |a: usize, b: usize, (wholly, direction): (bool, Direction)| match main {
        _ if wholly => (fields
            .iter()
            .map(|labels| labels[a].compare(&labels[b], direction)))
        .fold(Ordering::Equal, Ordering::then),
        Some(main) => fields[main][a].by_version(&fields[main][b], direction),
        None => Ordering::Equal,
    };
    let numbered: Vec<_> = (0..old).filter(is_numbered).collect();
    let misplaced = |rule: &_| {
        numbered
            .windows(2)
            .filter(|pair| compare(pair[0], pair[1], *rule).is_gt())
            .count()
    };
    let rules = [true, false]
        .into_iter()
        .flat_map(|wholly| directions.iter().map(move |direction| (wholly, *direction)));
    let rule = rules.min_by_key(misplaced).unwrap_or((true, NewestFirst));

    // Items without a version follow the last that has one, sorted if those there are.
    let tail = numbered.last().map_or(0, |last| last + 1);
    let tail_is_sorted = (tail + 1..old).all(|at| compare(at - 1, at, (true, rule.1)).is_le());
    let gap = |new: usize| {
        if is_numbered(&new) {
            (numbered
                .iter()
                .copied()
                .find(|old| compare(*old, new, rule).is_gt()))
            .unwrap_or(if tail == 0 { old } else { tail })
        } else {
            (tail..old)
                .find(|old| tail_is_sorted && compare(*old, new, (true, rule.1)).is_gt())
                .unwrap_or(old)
        }
    };
    let mut order = Vec::from_iter(0..count);
    order[old.min(count)..].sort_by(|a, b| compare(*a, *b, (true, rule.1)));
    order.sort_by_cached_key(|at| {
        if *at < old {
            (*at, true)
        } else {
            (gap(*at), false)
        }
    });
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(texts: &[&'static str], old: usize) -> Vec<&'static str> {
        keys(texts, old).into_iter().map(|at| texts[at]).collect()
    }

    #[test]
    fn a_new_item_follows_the_direction_of_the_old_ones() {
        assert_eq!(
            placed(&["v1.9", "v1.10", "v1.10-rc.1"], 0),
            ["v1.10", "v1.10-rc.1", "v1.9"]
        );
        assert_eq!(
            placed(&["1.0", "2.0", "1.1", "3.0"], 2),
            ["1.0", "1.1", "2.0", "3.0"]
        );
        assert_eq!(
            placed(&["main", "2.0", "older", "1.0", "3.0"], 3),
            ["main", "3.0", "2.0", "1.0", "older"]
        );
        assert_eq!(
            placed(&["name", "main", "compat"], 2),
            ["name", "main", "compat"]
        );
    }
}
