//! The queries that need no index, and so work on a file.

use std::{cmp::Ordering, ops::RangeInclusive};

use serde_json::{Map, Value};

use super::{
    fields::Values,
    operand::{Operand, is_date_math, period},
    value,
};
use crate::{
    paging::{Error, Result},
    text::quoted,
};

/// Fields are numbered as in [`Fields`](super::fields::Fields), and values are encoded.
pub(super) enum Filter {
    All(Vec<Filter>),
    AtLeast(usize, Vec<Filter>),
    Not(Box<Filter>),
    Exists(usize),
    /// The values are sorted.
    OneOf(usize, Vec<Vec<u8>>),
    /// A date in any of these periods.
    During(usize, Vec<RangeInclusive<i128>>),
    Prefix(usize, Vec<u8>),
    /// Each bound with the ways that a value may compare to it.
    Range(usize, Vec<(Operand, [Ordering; 2])>),
}

impl Filter {
    /// Adds the fields that the clause looks at to `names`.
    pub fn new(clause: &Value, names: &mut Vec<String>) -> Result<Self> {
        let (kind, body) = only_member(clause).ok_or_else(|| malformed(clause))?;
        let filter = match (kind, body) {
            ("match_all", _) => Some(Self::All(Vec::new())),
            ("match_none", _) => Some(Self::AtLeast(1, Vec::new())),
            ("bool", Value::Object(parts)) => Some(Self::boolean(parts, names)?),
            ("exists", _) => {
                body["field"].as_str().map(|name| Self::Exists(field_number(names, name)))
            }
            ("ids", _) => body["values"]
                .as_array()
                .and_then(|ids| Self::one_of(field_number(names, "_id"), "_id", ids)),
            ("term" | "terms" | "prefix" | "range" | "bool", _) => {
                only_member(body).and_then(|(name, operand)| {
                    Self::comparison(kind, field_number(names, name), name, operand)
                })
            }
            _ => {
                return Err(Error::BadQuery(format!(
                    "uses {}, which needs a server; a file takes bool, term, terms, range, prefix, exists and ids",
                    quoted(kind)
                )));
            }
        };
        filter.ok_or_else(|| malformed(clause))
    }

    fn boolean(parts: &Map<String, Value>, names: &mut Vec<String>) -> Result<Self> {
        let (mut required, mut excluded, mut optional, mut least) = (vec![], vec![], vec![], None);
        for (occurrence, body) in parts {
            let list = match (occurrence.as_str(), body.as_u64()) {
                ("must" | "filter", _) => &mut required,
                ("must_not", _) => &mut excluded,
                ("should", _) => &mut optional,
                ("minimum_should_match", Some(count)) => {
                    least = Some(count as usize);
                    continue;
                }
                _ => return Err(malformed(&occurrence.as_str().into())),
            };
            for clause in body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice) {
                list.push(Self::new(clause, names)?);
            }
        }
        let least =
            least.unwrap_or(0).max(usize::from(required.is_empty() && !optional.is_empty()));
        required.push(Self::AtLeast(least, optional));
        required.push(Self::Not(Box::new(Self::AtLeast(1, excluded))));
        Ok(Self::All(required))
    }

    fn comparison(kind: &str, field: usize, name: &str, operand: &Value) -> Option<Self> {
        let bare = only_member(operand)
            .filter(|(name, _)| *name == "value")
            .map_or(operand, |(_, inner)| inner);
        match kind {
            "term" => Self::one_of(field, name, std::slice::from_ref(bare)),
            "terms" => Self::one_of(field, name, operand.as_array()?),
            "prefix" => {
                let mut start = Operand::new(bare)?.text;
                start.pop();
                Some(Self::Prefix(field, start))
            }
            "range" => {
                let bounds = operand.as_object()?.iter().map(|(relation, bound)| {
                    let allowed = match relation.as_str() {
                        "gt" => [Ordering::Greater; 2],
                        "gte" => [Ordering::Greater, Ordering::Equal],
                        "lt" => [Ordering::Less; 2],
                        "lte" => [Ordering::Less, Ordering::Equal],
                        _ => return None,
                    };
                    // As text, date math would match the wrong documents without a word.
                    Some((
                        Operand::new(bound)
                            .filter(|_| !bound.as_str().is_some_and(is_date_math))?,
                        allowed,
                    ))
                });
                Some(Self::Range(field, bounds.collect::<Option<_>>()?))
            }
            _ => None,
        }
    }

    fn one_of(field: usize, name: &str, operands: &[Value]) -> Option<Self> {
        let (mut wanted, mut periods) = (Vec::new(), Vec::new());
        for operand in operands {
            let Operand { text, typed, period, .. } = Operand::new(operand)?;
            wanted.extend([text].into_iter().chain(typed));
            periods.extend(period.filter(|_| name != "_id"));
        }
        wanted.sort_unstable();
        let equal = Self::OneOf(field, wanted);
        if periods.is_empty() {
            return Some(equal);
        }
        Some(Self::AtLeast(1, vec![equal, Self::During(field, periods)]))
    }

    /// Whether there is no condition at all.
    pub fn matches_all(&self) -> bool {
        matches!(self, Self::All(filters) if filters.is_empty())
    }

    /// `incomparable` gets the field of any value that cannot be compared with a range's bound.
    /// The answer then means nothing.
    pub fn matches(&self, values: &Values, incomparable: &mut Option<usize>) -> bool {
        match self {
            Self::All(filters) => filters.iter().all(|filter| filter.matches(values, incomparable)),
            Self::AtLeast(least, filters) => {
                let matching = filters.iter().filter(|filter| filter.matches(values, incomparable));
                matching.take(*least).count() == *least
            }
            Self::Not(filter) => !filter.matches(values, incomparable),
            Self::Exists(field) => {
                values.of(*field).next().is_some() || values.objects.contains(field)
            }
            Self::OneOf(field, wanted) => values
                .with_number_texts(*field)
                .any(|found| wanted.binary_search_by(|each| each[..].cmp(found)).is_ok()),
            Self::During(field, periods) => values
                .of(*field)
                .filter_map(|found| period(&value::to_text(found)?))
                .any(|found| periods.iter().any(|period| period.contains(found.start()))),
            Self::Prefix(field, start) => {
                values.with_number_texts(*field).any(|found| found.starts_with(start))
            }
            Self::Range(field, bounds) => values.of(*field).any(|found| {
                bounds.iter().all(|(bound, allowed)| match bound.compare(found) {
                    Some(place) => allowed.contains(&place),
                    None => {
                        *incomparable = Some(*field);
                        false
                    }
                })
            }),
        }
    }
}

fn only_member(object: &Value) -> Option<(&str, &Value)> {
    let (name, value) = object.as_object().filter(|members| members.len() == 1)?.iter().next()?;
    Some((name, value))
}

/// The field's position in `names`, to which it is added if need be.
fn field_number(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}

fn malformed(part: &Value) -> Error {
    Error::BadQuery(format!(
        "has {}, which is malformed or needs a server; on a file, clauses take plain values and no options",
        quoted(&part.to_string())
    ))
}
