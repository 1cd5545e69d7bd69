//! Reads the jq paths that targets mostly have: keys, `[]`, and `select(.key == "text")`.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Cmp;
use jaq_core::path::{Opt, Part};

use crate::support::template::Variables;

/// Bounds the parser's recursion, which here has no process of its own.
const LONGEST: usize = 400;
const MOST_BRACKETS: usize = 16;

pub enum Move {
    Key(String),
    Each,
    /// Keeps a value that has each text under its keys.
    Select(Vec<(Vec<String>, String)>),
}

/// `None` for any other filter.
pub fn moves(filter: &str, variables: &Variables) -> Option<Vec<Move>> {
    if filter.len() > LONGEST || filter.matches(['(', '[', '{', '-']).count() > MOST_BRACKETS {
        return None;
    }
    Reader(variables).moves(&jaq_core::load::parse(filter, |parser| parser.term())?)
}

struct Reader<'a>(&'a Variables);

impl Reader<'_> {
    fn moves(&self, term: &Term<&str>) -> Option<Vec<Move>> {
        match term {
            Term::Id => Some(Vec::new()),
            Term::BinOp(first, BinaryOp::Pipe(None), then) => {
                let mut moves = self.moves(first)?;
                moves.extend(self.moves(then)?);
                Some(moves)
            }
            Term::Path(start, path) => {
                let mut moves = self.moves(start)?;
                for part in &path.0 {
                    moves.push(match part {
                        (Part::Index(key), Opt::Essential) => Move::Key(self.text(key)?),
                        (Part::Range(None, None), Opt::Essential) => Move::Each,
                        _ => return None,
                    });
                }
                Some(moves)
            }
            Term::Call("select", arguments) if arguments.len() == 1 => {
                Some(vec![Move::Select(self.conditions(&arguments[0])?)])
            }
            _ => None,
        }
    }

    fn conditions(&self, term: &Term<&str>) -> Option<Vec<(Vec<String>, String)>> {
        match term {
            Term::BinOp(left, BinaryOp::And, right) => {
                Some([self.conditions(left)?, self.conditions(right)?].concat())
            }
            Term::BinOp(left, BinaryOp::Cmp(Cmp::Eq), right) => {
                let equal = |keys, text| Some(vec![(self.keys(keys)?, self.text(text)?)]);
                equal(left, right).or_else(|| equal(right, left))
            }
            _ => None,
        }
    }

    fn keys(&self, term: &Term<&str>) -> Option<Vec<String>> {
        let keys = self.moves(term)?.into_iter().map(|step| match step {
            Move::Key(key) => Some(key),
            _ => None,
        });
        keys.collect()
    }

    fn text(&self, term: &Term<&str>) -> Option<String> {
        match term {
            Term::Var(name) => self.0.get(name.strip_prefix('$')?).cloned(),
            Term::Str(None, parts) => parts
                .iter()
                .map(|part| match part {
                    StrPart::Str(text) => Some((*text).to_owned()),
                    StrPart::Char(character) => Some(character.to_string()),
                    StrPart::Term(_) => None,
                })
                .collect(),
            _ => None,
        }
    }
}
