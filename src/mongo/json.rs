//! BSON as Extended JSON that reads back with the same types.
//!
//! The driver's relaxed form loses the width of integers, and its canonical form wraps even plain
//! numbers. This is the relaxed form, with 64-bit integers wrapped, written without a copy.

use base64::prelude::{BASE64_STANDARD, Engine};
use mongodb::bson::{Bson, RawBsonRef, Uuid, spec::BinarySubtype};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap, SerializeSeq},
};
use serde_json::{json, value::RawValue};

/// The milliseconds of the years 1970 to 9999, which are written as text.
const READABLE_DATES: std::ops::Range<i64> = 0..253_402_300_800_000;

pub(super) fn to_json(value: RawBsonRef<'_>) -> serde_json::Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&Extended(value))
}

struct Extended<'a>(RawBsonRef<'a>);

fn wrap<S: Serializer>(to: S, name: &str, value: impl Serialize) -> Result<S::Ok, S::Error> {
    to.collect_map([(name, value)])
}

impl Serialize for Extended<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            RawBsonRef::Document(document) => {
                let mut map = to.serialize_map(None)?;
                for member in document {
                    let (name, value) = member.map_err(S::Error::custom)?;
                    map.serialize_entry(name.as_str(), &Extended(value))?;
                }
                map.end()
            }
            RawBsonRef::Array(array) => {
                let mut sequence = to.serialize_seq(None)?;
                for value in array {
                    sequence.serialize_element(&Extended(value.map_err(S::Error::custom)?))?;
                }
                sequence.end()
            }
            RawBsonRef::Null => to.serialize_unit(),
            RawBsonRef::Boolean(value) => to.serialize_bool(value),
            RawBsonRef::String(text) => to.serialize_str(text),
            RawBsonRef::Int32(number) => to.serialize_i32(number),
            RawBsonRef::Int64(number) => {
                wrap(to, "$numberLong", itoa::Buffer::new().format(number))
            }
            RawBsonRef::Double(f64::INFINITY) => wrap(to, "$numberDouble", "Infinity"),
            RawBsonRef::Double(f64::NEG_INFINITY) => wrap(to, "$numberDouble", "-Infinity"),
            RawBsonRef::Double(number) if number.is_nan() => wrap(to, "$numberDouble", "NaN"),
            RawBsonRef::Double(number) => to.serialize_f64(number),
            RawBsonRef::Decimal128(number) => wrap(to, "$numberDecimal", number.to_string()),
            RawBsonRef::ObjectId(id) => wrap(to, "$oid", id.to_hex()),
            RawBsonRef::DateTime(date) => match date.timestamp_millis() {
                millis if READABLE_DATES.contains(&millis) => {
                    wrap(to, "$date", date.try_to_rfc3339_string().map_err(S::Error::custom)?)
                }
                millis => wrap(to, "$date", Extended(RawBsonRef::Int64(millis))),
            },
            RawBsonRef::Binary(binary) => match (binary.subtype, binary.bytes.try_into()) {
                (BinarySubtype::Uuid, Ok(bytes)) => {
                    wrap(to, "$uuid", Uuid::from_bytes(bytes).to_string())
                }
                (subtype, _) => {
                    let base64 = BASE64_STANDARD.encode(binary.bytes);
                    let subtype = format!("{:02x}", u8::from(subtype));
                    wrap(to, "$binary", json!({"base64": base64, "subType": subtype}))
                }
            },
            RawBsonRef::Timestamp(at) => {
                wrap(to, "$timestamp", json!({"t": at.time, "i": at.increment}))
            }
            RawBsonRef::RegularExpression(regex) => {
                let regex =
                    json!({"pattern": regex.pattern.as_str(), "options": regex.options.as_str()});
                wrap(to, "$regularExpression", regex)
            }
            RawBsonRef::JavaScriptCode(code) => wrap(to, "$code", code),
            RawBsonRef::JavaScriptCodeWithScope(code) => to.collect_map([
                ("$code", Extended(code.code.into())),
                ("$scope", Extended(code.scope.into())),
            ]),
            RawBsonRef::Symbol(text) => wrap(to, "$symbol", text),
            RawBsonRef::Undefined => wrap(to, "$undefined", true),
            RawBsonRef::MinKey => wrap(to, "$minKey", 1),
            RawBsonRef::MaxKey => wrap(to, "$maxKey", 1),
            // Its parts are private, and the driver writes it canonically.
            pointer @ RawBsonRef::DbPointer(_) => {
                Bson::try_from(pointer).map_err(S::Error::custom)?.serialize(to)
            }
        }
    }
}
