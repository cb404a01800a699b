//! Equal ranges of the key.

use std::{fmt, str::FromStr};

use serde_json::{Value, json};

use crate::{
    Scheme,
    export::{Error, Result},
    key::PART_BITS,
};

/// One of several equal shares of the key's range. Together they hold each document once.
///
/// ```
/// use tiebreak::cluster::Part;
///
/// assert_eq!("2/8".parse::<Part>()?, Part::new(2, 8)?);
/// assert!("0/8".parse::<Part>().is_err());
/// # Ok::<(), tiebreak::export::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Counted from zero.
    index: u64,
    of: u64,
}

impl Part {
    pub(super) const WHOLE: Self = Self { index: 0, of: 1 };

    /// Parts are numbered from 1.
    pub fn new(number: u32, of: u32) -> Result<Self> {
        if !(1..=of).contains(&number) {
            return Err(malformed());
        }
        Ok(Self { index: u64::from(number) - 1, of: of.into() })
    }

    /// This part's own equal shares, in order.
    pub(super) fn split(self, shares: u64) -> impl Iterator<Item = Self> {
        (0..shares)
            .map(move |share| Self { index: self.index * shares + share, of: self.of * shares })
    }

    /// The query for the documents whose `key` is in this part. The first and the last part are
    /// open-ended, so that no value falls outside them all.
    pub(super) fn filter(self, key: &str, scheme: &Scheme) -> Value {
        let bits = scheme.key_bits().min(PART_BITS);
        let is_signed = bits < PART_BITS && scheme.hasher().is_signed();
        let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
        let edge = |index: u64| lowest + ((u128::from(index) << bits) / u128::from(self.of)) as i64;
        let mut bounds = json!({});
        if self.index > 0 {
            bounds["gte"] = edge(self.index).into();
        }
        if self.index + 1 < self.of {
            bounds["lt"] = edge(self.index + 1).into();
        }
        json!({"range": {key: bounds}})
    }
}

fn malformed() -> Error {
    Error::Unsupported("a part is I/N, with I from 1 to N, such as 2/8".to_owned())
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, of)| (number.parse(), of.parse())) {
            Some((Ok(number), Ok(of))) => Self::new(number, of),
            _ => Err(malformed()),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.of)
    }
}
