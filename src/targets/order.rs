//! Decides where new rows, columns and JSON keys go among the old ones, which never move.
//!
//! Each function takes `old_count` old items followed by the new ones, and returns the indexes of
//! all of them in their new order.

use std::cmp::Ordering;

use self::VersionDirection::{NewestFirst, OldestFirst};
use crate::config::AddRows;
use crate::support::version::Version;

/// How a table target orders the rows that it adds.
pub enum RowOrder {
    AsAdded,
    /// By the version in the key column at this index of `row`, if the table is sorted that way.
    AsFound {
        key: usize,
    },
    /// By all key columns, so that the order of recording leaves no trace. `versioned_keys` says of
    /// each key column whether it holds a release or an upstream version.
    Sorted {
        versioned_keys: Vec<bool>,
    },
}

/// One of the columns that identify a table's rows.
pub struct KeyColumn {
    /// The column's index in the table.
    pub position: usize,
    /// The column's text in every row.
    pub texts: Vec<String>,
}

#[derive(Clone, Copy)]
enum VersionDirection {
    NewestFirst,
    OldestFirst,
}

/// Orders a table's rows. `keys` is in the order of the target's `row`.
pub fn rows(
    keys: &[KeyColumn],
    old_count: usize,
    add_rows: AddRows,
    order: &RowOrder,
) -> Vec<usize> {
    let Some(first_key) = keys.first() else {
        return Vec::new();
    };
    if let RowOrder::Sorted { versioned_keys } = order
        && (add_rows == AddRows::Auto || versioned_keys.contains(&true))
    {
        return rows_by_all_keys(keys, versioned_keys, old_count, add_rows);
    }
    if let RowOrder::AsFound { key } = order
        && add_rows == AddRows::Auto
        && let Some(column) = keys.get(*key)
        && let Some(order) = rows_in_existing_order(column, old_count)
    {
        return order;
    }
    let goes_on_top = match add_rows {
        AddRows::Top => true,
        AddRows::Auto => continues_upwards(&first_key.texts, old_count),
        AddRows::Bottom | AddRows::Never => false,
    };
    let mut order: Vec<_> = (0..first_key.texts.len()).collect();
    if goes_on_top {
        order.rotate_left(old_count);
    }
    order
}

/// Orders a table's columns. A key column must be given an empty title, so that it has no version.
pub fn columns(titles: &[String], old_count: usize) -> Vec<usize> {
    SortableItems::with_one_field(titles, old_count).merge(&[OldestFirst, NewestFirst])
}

/// Orders the keys of a JSON object.
pub fn json_keys(keys: &[&str], old_count: usize) -> Vec<usize> {
    SortableItems::with_one_field(keys, old_count).merge(&[NewestFirst, OldestFirst])
}

/// Returns each run of digits in the text.
pub fn numbers_in(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

fn rows_by_all_keys(
    keys: &[KeyColumn],
    versioned_keys: &[bool],
    old_count: usize,
    add_rows: AddRows,
) -> Vec<usize> {
    let mut from_left: Vec<_> = keys.iter().zip(versioned_keys).collect();
    from_left.sort_by_key(|(column, _)| column.position);
    let rows = SortableItems {
        fields: from_left
            .iter()
            .map(|(column, _)| sort_keys(&column.texts))
            .collect(),
        version_field: from_left
            .iter()
            .position(|(_, is_versioned)| **is_versioned),
        old_count,
    };
    match add_rows {
        AddRows::Top => rows.merge(&[NewestFirst]),
        AddRows::Bottom => rows.merge(&[OldestFirst]),
        AddRows::Auto | AddRows::Never => rows.merge(&[NewestFirst, OldestFirst]),
    }
}

/// Puts new rows that have a version among the old ones, if those run in one direction. A row
/// without a version, such as `main`, keeps its end of the table.
fn rows_in_existing_order(column: &KeyColumn, old_count: usize) -> Option<Vec<usize>> {
    let rows = SortableItems::with_one_field(&column.texts, old_count);
    let (old, new) = rows.fields[0].split_at(old_count);
    let versioned: Vec<_> = old.iter().filter(|key| key.version.is_some()).collect();
    if versioned.is_empty() || new.iter().any(|key| key.version.is_none()) {
        return None;
    }
    let is_falling = versioned.is_sorted_by(|a, b| a.compare_versions(b, NewestFirst).is_le());
    let is_rising = versioned.is_sorted_by(|a, b| a.compare_versions(b, OldestFirst).is_le());
    // One version shows no direction, but a row such as `main` stands at the newest end.
    let direction = match (is_falling, is_rising) {
        (true, false) => NewestFirst,
        (false, true) => OldestFirst,
        (true, true) if old[0].version.is_none() => NewestFirst,
        (true, true) if old[old_count - 1].version.is_none() => OldestFirst,
        (true, true) => return None,
        (false, false) => return Some(before_unversioned_tail(old, new.len())),
    };
    Some(rows.merge(&[direction]))
}

/// Puts the new rows behind the last old one that has a version.
fn before_unversioned_tail(old: &[VersionSortKey], new_count: usize) -> Vec<usize> {
    let tail = old.iter().rev().take_while(|key| key.version.is_none());
    let tail_start = old.len() - tail.count();
    let mut order: Vec<_> = (0..old.len() + new_count).collect();
    order[tail_start..].rotate_right(new_count);
    order
}

/// Whether the old rows list the newest version first, and the new ones are newer still.
fn continues_upwards(texts: &[String], old_count: usize) -> bool {
    let versions: Vec<_> = texts.iter().map(|text| numbers_in(text)).collect();
    let (old, new) = versions.split_at(old_count);
    let [top, .., bottom] = old else {
        return false;
    };
    !bottom.is_empty()
        && top > bottom
        && old.is_sorted_by(|a, b| a >= b)
        && new.iter().all(|version| version >= top)
}

/// A text, with the version that it holds.
struct VersionSortKey<'a> {
    version: Option<Version>,
    text: &'a str,
}

fn sort_keys(texts: &[impl AsRef<str>]) -> Vec<VersionSortKey<'_>> {
    texts
        .iter()
        .map(|text| VersionSortKey::new(text.as_ref()))
        .collect()
}

impl<'a> VersionSortKey<'a> {
    /// If the text spells no version, its numbers are read as one.
    fn new(text: &'a str) -> Self {
        let version = Version::parse(text).or_else(|| {
            let numbers: Vec<_> = numbers_in(text).iter().map(u64::to_string).collect();
            Version::parse(&numbers.join("."))
        });
        Self { version, text }
    }

    /// A text without a version comes last, in either direction.
    fn compare_versions(&self, other: &Self, direction: VersionDirection) -> Ordering {
        match (&self.version, &other.version) {
            (Some(left), Some(right)) => match direction {
                NewestFirst => right.cmp(left),
                OldestFirst => left.cmp(right),
            },
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => Ordering::Equal,
        }
    }

    fn compare(&self, other: &Self, direction: VersionDirection) -> Ordering {
        self.compare_versions(other, direction)
            .then_with(|| self.text.cmp(other.text))
    }
}

/// A way in which items may be sorted.
#[derive(Clone, Copy)]
enum SortRule {
    ByAllFields(VersionDirection),
    ByVersionOnly(VersionDirection),
}

/// Old items followed by new ones, each known by its index.
struct SortableItems<'a> {
    /// Each field has one key for every item. A row has one field for each key column.
    fields: Vec<Vec<VersionSortKey<'a>>>,
    /// The index of the field that holds the items' versions, if one does.
    version_field: Option<usize>,
    old_count: usize,
}

impl<'a> SortableItems<'a> {
    fn with_one_field(texts: &'a [impl AsRef<str>], old_count: usize) -> Self {
        Self {
            fields: vec![sort_keys(texts)],
            version_field: Some(0),
            old_count,
        }
    }

    /// Puts the new items among the old ones, by the rule that the old ones follow best. In a tie,
    /// the first of `directions` wins.
    fn merge(&self, directions: &[VersionDirection]) -> Vec<usize> {
        let old_count = self.old_count;
        let versioned: Vec<_> = (0..old_count)
            .filter(|&item| !self.lacks_version(item))
            .collect();
        let rule = self.best_rule(&versioned, directions);
        let (SortRule::ByAllFields(direction) | SortRule::ByVersionOnly(direction)) = rule;
        let full_rule = SortRule::ByAllFields(direction);

        // The tail is the old items behind the last one with a version.
        let tail_start = versioned.last().map_or(0, |last| last + 1);
        let is_tail_sorted =
            (tail_start..old_count).is_sorted_by(|&a, &b| self.compare(a, b, full_rule).is_le());

        let count = self.fields.first().map_or(0, Vec::len);
        let mut new_items: Vec<_> = (old_count..count).collect();
        new_items.sort_by(|&a, &b| self.compare(a, b, full_rule));
        // Gap `n` lies in front of old item `n`, and the last gap lies behind them all.
        let mut gaps = vec![Vec::new(); old_count + 1];
        for new in new_items {
            let gap = if !self.lacks_version(new) && !versioned.is_empty() {
                let next = versioned
                    .iter()
                    .find(|&&old| self.compare(old, new, rule).is_gt());
                next.copied().unwrap_or(tail_start)
            } else if self.lacks_version(new) && is_tail_sorted {
                let next =
                    (tail_start..old_count).find(|&old| self.compare(old, new, full_rule).is_gt());
                next.unwrap_or(old_count)
            } else {
                old_count
            };
            gaps[gap].push(new);
        }

        let mut order = Vec::new();
        for (old, new_items) in gaps.into_iter().enumerate() {
            order.extend(new_items);
            if old < old_count {
                order.push(old);
            }
        }
        order
    }

    /// Returns the first rule under which the fewest neighbours among `items` are out of order.
    fn best_rule(&self, items: &[usize], directions: &[VersionDirection]) -> SortRule {
        let by_all_fields = directions.iter().copied().map(SortRule::ByAllFields);
        let by_version_only = directions.iter().copied().map(SortRule::ByVersionOnly);
        by_all_fields
            .chain(by_version_only)
            .min_by_key(|&rule| {
                items
                    .windows(2)
                    .filter(|pair| self.compare(pair[0], pair[1], rule).is_gt())
                    .count()
            })
            .unwrap_or(SortRule::ByAllFields(NewestFirst))
    }

    /// Whether the items have a version field, and this one has no version in it.
    fn lacks_version(&self, item: usize) -> bool {
        self.version_field
            .is_some_and(|field| self.fields[field][item].version.is_none())
    }

    fn compare(&self, a: usize, b: usize, rule: SortRule) -> Ordering {
        match (rule, self.version_field) {
            (SortRule::ByAllFields(direction), _) => self
                .fields
                .iter()
                .map(|keys| keys[a].compare(&keys[b], direction))
                .find(|ordering| ordering.is_ne())
                .unwrap_or(Ordering::Equal),
            (SortRule::ByVersionOnly(direction), Some(field)) => {
                let keys = &self.fields[field];
                keys[a].compare_versions(&keys[b], direction)
            }
            (SortRule::ByVersionOnly(_), None) => Ordering::Equal,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(texts: &[&'static str], old_count: usize) -> Vec<&'static str> {
        let order = json_keys(texts, old_count);
        order.into_iter().map(|index| texts[index]).collect()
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
