//! The identity of an id: the text that is hashed.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// MongoDB Extended JSON objects that stand for the text inside them.
const WRAPPERS: [&str; 4] = ["$oid", "$uuid", "$numberLong", "$numberInt"];

/// Why a value cannot be an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IdError {
    /// `null`.
    #[error("is null")]
    Null,
    /// An empty string or cell.
    #[error("is empty")]
    Empty,
    /// `true` or `false`.
    #[error("is a boolean")]
    Boolean,
    /// An array.
    #[error("is an array")]
    Array,
    /// An object that is not one of the four MongoDB wrappers around a string.
    #[error("is an object other than $oid, $uuid, $numberLong or $numberInt")]
    Object,
    /// A number with a fraction or an exponent.
    #[error("is a number with a fraction or an exponent, which programs write in different ways")]
    NotAnInteger,
    /// A string with half of a UTF-16 surrogate pair, which has no UTF-8 form.
    #[error("holds half of a surrogate pair")]
    LoneSurrogate,
    /// Text that is not a JSON value.
    #[error("is not JSON")]
    NotJson,
}

/// The identity of an id that is given as JSON text.
///
/// ```
/// use tiebreak::key::{IdError, identity_of_json};
///
/// assert_eq!(identity_of_json("42")?, identity_of_json(r#""42""#)?);
/// assert_eq!(identity_of_json(r#"{"$numberLong": "007"}"#)?, "007");
/// assert_eq!(identity_of_json("42.0"), Err(IdError::NotAnInteger));
/// # Ok::<(), IdError>(())
/// ```
pub fn identity_of_json(json: &str) -> Result<Cow<'_, str>, IdError> {
    let value: &RawValue = serde_json::from_str(json).map_err(|_| IdError::NotJson)?;
    identity_of_valid_json(value.get())
}

/// As [`identity_of_json`], for exactly one value that is known to be well formed.
#[inline(always)]
pub(crate) fn identity_of_valid_json(json: &str) -> Result<Cow<'_, str>, IdError> {
    match json.as_bytes() {
        [b'"', b'"'] => Err(IdError::Empty),
        [b'"', inner @ .., _] if memchr::memchr(b'\\', inner).is_none() => {
            Ok(json[1..=inner.len()].into())
        }
        [b'"', ..] => {
            serde_json::from_str(json).map(Cow::Owned).map_err(|_| IdError::LoneSurrogate)
        }
        b"-0" => Ok("0".into()),
        [b'-' | b'0'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => Ok(json.into()),
        [b'-' | b'0'..=b'9', ..] => Err(IdError::NotAnInteger),
        [b'{', ..] => unwrap_extended_json(json),
        [b'[', ..] => Err(IdError::Array),
        [b'n', ..] => Err(IdError::Null),
        _ => Err(IdError::Boolean),
    }
}

fn unwrap_extended_json(json: &str) -> Result<Cow<'_, str>, IdError> {
    // Nearly every wrapped id is written in exactly this way, and needs no parser.
    let oid = json.strip_prefix(r#"{"$oid":""#).and_then(|rest| rest.strip_suffix(r#""}"#));
    if let Some(oid) =
        oid.filter(|oid| !oid.is_empty() && memchr::memchr2(b'"', b'\\', oid.as_bytes()).is_none())
    {
        return Ok(oid.into());
    }
    match serde_json::from_str(json) {
        Ok(Wrapped(inner)) if inner.starts_with('"') => identity_of_valid_json(inner),
        _ => Err(IdError::Object),
    }
}

/// The JSON text inside an object whose only member is named in [`WRAPPERS`].
struct Wrapped<'a>(&'a str);

impl<'de> Deserialize<'de> for Wrapped<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OnlyMember;

        impl<'de> de::Visitor<'de> for OnlyMember {
            type Value = Wrapped<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a wrapped id")
            }

            // The parser itself refuses a second member that is left unread.
            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                match map.next_entry::<String, &RawValue>()? {
                    Some((name, inner)) if WRAPPERS.contains(&name.as_str()) => {
                        Ok(Wrapped(inner.get()))
                    }
                    _ => Err(de::Error::custom("not a wrapper")),
                }
            }
        }

        deserializer.deserialize_map(OnlyMember)
    }
}

/// The identity of an id made of several fields, from the identity of each.
///
/// One part is its own identity. Parts must not be empty.
///
/// ```
/// assert_eq!(tiebreak::key::composite_identity(&["1", "23"]), "1:12:23");
/// ```
pub fn composite_identity<S: AsRef<str>>(parts: &[S]) -> String {
    if let [only] = parts {
        return only.as_ref().to_owned();
    }
    let mut identity = String::new();
    for part in parts {
        push_identity_part(&mut identity, part.as_ref());
    }
    identity
}

/// Appends one of several parts. The length keeps (`1`, `23`) apart from (`12`, `3`).
pub(crate) fn push_identity_part(identity: &mut String, part: &str) {
    identity.push_str(itoa::Buffer::new().format(part.len()));
    identity.push(':');
    identity.push_str(part);
}
