//! The order that the user asks for.

use std::{fmt, str::FromStr};

use super::{Error, Result};
use crate::text::quoted;

/// Which way a field is sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Lowest first. Of several values, the lowest counts.
    Ascending,
    /// Highest first. Of several values, the highest counts.
    Descending,
}

impl Order {
    /// `asc` or `desc`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Ascending => "asc",
            Self::Descending => "desc",
        }
    }

    /// The other way.
    pub const fn reversed(self) -> Self {
        match self {
            Self::Ascending => Self::Descending,
            Self::Descending => Self::Ascending,
        }
    }
}

/// One field of a [`Sort`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SortField {
    /// The field's name, with dots for nested objects.
    pub name: String,
    /// Which way it is sorted.
    pub order: Order,
}

/// Fields to sort on. It need not be unique: each source ends it with something that is.
///
/// ```
/// use tiebreak::paging::{Order, Sort};
///
/// let sort = Sort::default().then("country", Order::Ascending).then("size", Order::Descending);
/// assert_eq!(sort, "country,size:desc".parse()?);
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sort(Vec<SortField>);

impl Sort {
    /// Adds a field, unless the sort has it already.
    #[must_use]
    pub fn then(mut self, name: impl Into<String>, order: Order) -> Self {
        let name = name.into();
        if !self.has(&name) {
            self.0.push(SortField { name, order });
        }
        self
    }

    /// Adds each of the fields that the sort lacks, ascending.
    #[must_use]
    pub fn ending_with<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        names.into_iter().fold(self, |sort, name| sort.then(name, Order::Ascending))
    }

    /// The fields, the most significant first.
    pub fn fields(&self) -> &[SortField] {
        &self.0
    }

    /// Whether the sort has this field.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|field| field.name == name)
    }
}

impl FromStr for Sort {
    type Err = Error;

    /// Reads `FIELD[:asc|desc],…`. The default is `asc`, and `desc` for `_score`. A name with a
    /// colon in it needs its order written out.
    fn from_str(text: &str) -> Result<Self> {
        text.split(',').map(str::trim).try_fold(Self::default(), |sort, part| {
            let (name, order) = match part.rsplit_once(':') {
                None if part == "_score" => (part, Order::Descending),
                None => (part, Order::Ascending),
                Some((name, order)) => match order.trim().to_ascii_lowercase().as_str() {
                    "asc" => (name.trim(), Order::Ascending),
                    "desc" => (name.trim(), Order::Descending),
                    _ => return Err(Error::BadSort(format!("{} is not an order", quoted(order)))),
                },
            };
            if name.is_empty() {
                Err(Error::BadSort("a field's name is empty".to_owned()))
            } else if sort.has(name) {
                Err(Error::BadSort(format!("{} is there twice", quoted(name))))
            } else {
                Ok(sort.then(name, order))
            }
        })
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, SortField { name, order })| {
            write!(f, "{}{name}:{}", if index == 0 { "" } else { "," }, order.as_str())
        })
    }
}
