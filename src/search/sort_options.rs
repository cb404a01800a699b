//! The options that make a field sort alike on every shard, and let its values be sent back.

use serde_json::json;

use super::{
    Product, Server,
    clause::{SortClause, StandIn},
    mapping::{Mapping, WHOLE_NUMBERS},
};
use crate::{
    paging::{Error, Order, Result},
    text::quoted,
};

const FRACTIONS: [&str; 4] = ["half_float", "float", "double", "scaled_float"];

/// The first and last millisecond of the years 1 to 9999, which every date format can print and a
/// double can hold.
pub(crate) const PRINTABLE_DATES: [i64; 2] = [-62_135_596_800_000, 253_402_300_799_999];

/// Sorts on a field's text. Values start with `=`, so `params.missing` can lie on either side.
const TEXT_SCRIPT: &str = "if (!doc.containsKey(params.field) || doc[params.field].size() == 0) \
    { return params.missing; } def values = doc[params.field]; \
    '=' + values[params.highest ? values.size() - 1 : 0]";

/// Completes sort clauses for one server and one name.
pub(crate) struct SortOptions<'a> {
    pub server: Server,
    pub mapping: &'a Mapping,
    pub is_one_index: bool,
}

impl SortOptions<'_> {
    /// The clause as the pager sends it. It gives the order that the user's clause describes.
    pub fn complete(&self, mut clause: SortClause) -> Result<SortClause> {
        // A formatted value can be coarser than the one sorted on, and would then move the cursor.
        clause.options.remove("format");
        if clause.name == "_index" && !self.is_one_index {
            // Before its first write, an index does not know even this field.
            clause.set_default("unmapped_type", "keyword");
        }
        let types = self.mapping.types_of(&clause.name);
        if !clause.is_field() || types.is_empty() {
            return Ok(clause);
        }
        let common = self.common_type(&clause.name)?;
        if common == "wildcard" && self.server.product() == Product::OpenSearch {
            // It sorts on a wildcard field, but refuses `search_after` or `unmapped_type` with it.
            return Ok(by_script(&clause));
        }
        if !self.is_one_index {
            clause.set_default("unmapped_type", common);
        }
        if types.len() > 1 || common == "date_nanos" {
            clause.set_default("numeric_type", common);
        }
        let is_elasticsearch = self.server.product() == Product::Elasticsearch;
        let limits = match clause.option("numeric_type").unwrap_or(common) {
            // The servers fail, or never reply, when they have to print negative nanoseconds.
            "date_nanos" => Some([0, i64::MAX]),
            // Elasticsearch prints a page's last value in the field's format, and can fail on it.
            "date" if is_elasticsearch => Some(PRINTABLE_DATES),
            // Under `_last`, a shard in which no document has the date is passed over.
            "date" => Some([i64::MIN, i64::MAX]),
            // Indices from before and after 8.19 give missing integers different values.
            "byte" | "short" | "integer" if is_elasticsearch => {
                clause.set_default("numeric_type", "long");
                Some([i32::MIN.into(), i32::MAX.into()])
            }
            _ => None,
        };
        if let Some(limits) = limits {
            name_missing(&mut clause, limits);
        }
        Ok(clause)
    }

    /// The one type that all of a mapped field's types can be sorted as.
    pub fn common_type(&self, field: &str) -> Result<&str> {
        let types = self.mapping.types_of(field);
        let unsortable = |reason| Err(Error::Unsortable { field: field.to_owned(), reason });
        if !self.mapping.has_doc_values(field) {
            let keyword = format!("{field}.keyword");
            let other = if self.mapping.has_doc_values(&keyword) {
                quoted(&keyword)
            } else {
                "a keyword, a number or a date".to_owned()
            };
            let types = types.join(" and ");
            return unsortable(format!(
                "it is mapped as {types}, without doc values; sort on {other}"
            ));
        }
        let is_whole = |kind: &&str| WHOLE_NUMBERS.contains(kind);
        match types[..] {
            ["geo_point"] => unsortable("it is a geo_point; sort by _geo_distance".to_owned()),
            ["scaled_float"] => Ok("double"),
            [only] => Ok(only),
            ["date", "date_nanos"] => Ok("date_nanos"),
            _ if types.iter().all(is_whole) => Ok("long"),
            _ if types.iter().all(|kind| is_whole(kind) || FRACTIONS.contains(kind)) => {
                Ok("double")
            }
            _ => {
                let types = types.join(" and ");
                unsortable(format!("the indices map it as {types}; name indices that agree"))
            }
        }
    }
}

/// A string script in a `nested` object puts documents without such objects last in either order,
/// so its order cannot be reversed. This clause goes before it, and sets those documents apart.
pub(super) fn before_nested_script(written: &SortClause, sent: &SortClause) -> Option<SortClause> {
    let nested = sent.options.get("nested").filter(|_| sent.name == "_script")?;
    if !sent.option("type")?.eq_ignore_ascii_case("string") {
        return None;
    }
    // A number script gives those documents the highest value.
    let is_first = written.option("missing") == Some("_first");
    let mut clause =
        SortClause::new("_script", if is_first { Order::Descending } else { Order::Ascending });
    clause.set_default("type", "number");
    clause.set_default("script", "0");
    clause.set_default("nested", nested.clone());
    clause.is_added = true;
    Some(clause)
}

/// Replaces `_last` or `_first` with the one of these values that sorts in the same place.
pub(crate) fn name_missing(clause: &mut SortClause, [low, high]: [i64; 2]) {
    if let Some(is_high) = clause.missing_is_high() {
        let value = if is_high { high } else { low };
        clause.options.insert("missing".into(), value.to_string().into());
        clause.stand_in = Some(StandIn { value, is_high });
    }
}

fn by_script(clause: &SortClause) -> SortClause {
    let missing = match clause.missing_is_high() {
        Some(true) => "~".to_owned(),
        Some(false) => "!".to_owned(),
        None => format!("={}", clause.option("missing").unwrap_or_default()),
    };
    let highest =
        clause.option("mode").unwrap_or(clause.default_mode()).eq_ignore_ascii_case("max");
    let params = json!({"field": clause.name, "missing": missing, "highest": highest});
    let mut script = SortClause::script(TEXT_SCRIPT, params, clause.order);
    if let Some(nested) = clause.options.get("nested") {
        script.set_default("nested", nested.clone());
    }
    script
}

/// The field's own value, from the value that its [script](by_script) gave.
pub(super) fn text_of_script_value(token: &str) -> String {
    token.strip_prefix("\"=").map_or_else(|| "null".to_owned(), |rest| format!("\"{rest}"))
}
