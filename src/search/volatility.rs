//! Finding what changes by itself in a request: the clock, and random numbers.
//!
//! A point in time freezes the documents, and neither of those. What is recognised here is refused
//! before the first request. A script can hide more, so its pages are checked as they come.

use serde_json::Value;

const DECAY_FUNCTIONS: [&str; 3] = ["exp", "gauss", "linear"];

/// Calls that give a script another result each time it runs.
const CHANGING_CALLS: [&str; 6] =
    ["Math.random", "new Random()", "randomUUID", "currentTimeMillis", "nanoTime", "new Date()"];

/// Whether a query has date math on `now`. The word within other text is not date math.
pub(super) fn reads_clock(query: &Value) -> bool {
    members(query).any(|(name, value)| match (name, value) {
        ("query_string", clause) => clause["query"].as_str().is_some_and(|text| {
            text.split(|each: char| " []{}()<>=:\"".contains(each)).any(is_date_math)
        }),
        (_, Value::String(text)) => is_date_math(text),
        (_, Value::Array(items)) => items.iter().filter_map(Value::as_str).any(is_date_math),
        _ => false,
    })
}

/// What makes a score or a sort value differ from one request to the next, and the way out.
pub(super) fn changing_score(json: &Value) -> Option<(&'static str, &'static str)> {
    members(json).find_map(|(name, value)| {
        let measures_from_now = match name {
            "distance_feature" => value["origin"].as_str().is_some_and(is_date_math),
            // A date's origin is `now` unless it is given. Other types must have one.
            _ if DECAY_FUNCTIONS.contains(&name) => members(value).any(|(_, field)| {
                field.get("scale").is_some()
                    && field
                        .get("origin")
                        .is_none_or(|origin| origin.as_str().is_some_and(is_date_math))
            }),
            _ => false,
        };
        let script =
            if name == "script" { value.get("source").unwrap_or(value).as_str() } else { None };
        if measures_from_now {
            Some((
                "a score that decays from now",
                "it changes between pages, even in a point in time; give a fixed date as the \
                 origin, and keep it for the whole walk",
            ))
        } else if name == "random_score" && value.is_object() && value.get("seed").is_none() {
            Some((
                "random_score without a seed",
                "each page would be shuffled anew; give it a seed and a field, such as \
                 {\"seed\":1,\"field\":\"tiebreak\"}",
            ))
        } else if script
            .is_some_and(|source| CHANGING_CALLS.iter().any(|call| source.contains(call)))
        {
            Some((
                "a script that reads the clock or draws random numbers",
                "its values change between pages; pass the time or a seed in its params",
            ))
        } else {
            None
        }
    })
}

/// Whether the JSON has a clause that can compute a value in a way that cannot be seen from here.
pub(super) fn has_computed_score(json: &Value) -> bool {
    let clauses = ["script", "function_score", "distance_feature", "wrapper", "template"];
    members(json).any(|(name, _)| clauses.contains(&name))
}

/// Such as `now`, `now-1d` or `now+2h/d`.
fn is_date_math(text: &str) -> bool {
    const UNITS: [char; 8] = ['y', 'M', 'w', 'd', 'h', 'H', 'm', 's'];
    let Some(mut rest) = text.strip_prefix("now") else { return false };
    while let Some(step) = rest.strip_prefix(['+', '-', '/']) {
        match step.trim_start_matches(|each: char| each.is_ascii_digit()).strip_prefix(UNITS) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    rest.is_empty()
}

/// Every member of every object in `json`, at any depth.
fn members(json: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let (mut found, mut unvisited) = (Vec::new(), vec![json]);
    while let Some(value) = unvisited.pop() {
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(object) => {
                found.extend(object.iter().map(|(name, value)| (name.as_str(), value)));
                unvisited.extend(object.values());
            }
            _ => {}
        }
    }
    found.into_iter()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_date_math_reads_the_clock() {
        for text in ["now", "now-1d/d", "now+12h-1m"] {
            assert!(reads_clock(&json!({"bool": {"filter": [{"range": {"at": {"gte": text}}}]}})));
        }
        for text in ["buy now", "snow-1", "now-playing", "nowhere", "now what"] {
            assert!(!reads_clock(&json!({"term": {"now": text}})), "{text}");
        }
        assert!(reads_clock(&json!({"query_string": {"query": "at:[now-1d TO *]"}})));
    }

    #[test]
    fn a_score_changes_only_without_a_fixed_origin_or_seed() {
        let changes =
            |function: Value| changing_score(&json!({"function_score": function})).is_some();
        assert!(changes(json!({"gauss": {"at": {"scale": "1d"}}})));
        assert!(changes(
            json!({"functions": [{"exp": {"at": {"origin": "now/d", "scale": "1d"}}}]})
        ));
        assert!(changes(json!({"random_score": {}})));
        assert!(changes(json!({"script_score": {"script": {"source": "Math.random()"}}})));
        assert!(!changes(json!({"gauss": {"at": {"origin": "2027-01-01", "scale": "1d"}}})));
        assert!(!changes(json!({"random_score": {"seed": 1, "field": "n"}})));
    }
}
