//! The words and figures that the terminal and the page share.

use tiebreak::{
    Report,
    analyser::{Row, StoredKey, Verdict},
    text::{approximate, counted, grouped, quoted},
};

pub const OBSERVED_HEADINGS: [&str; 9] = [
    "hasher",
    "bits",
    "collisions",
    "expected",
    "ratio",
    "p-value",
    "first after",
    "ns/id",
    "verdict",
];

pub fn name(row: &Row) -> String {
    if row.is_key { format!("{} (key)", row.name) } else { row.name.clone() }
}

pub fn totals(report: &Report) -> String {
    let always = [(report.records, "record"), (report.distinct_ids, "distinct id")];
    let if_any = [
        (report.repeats, "repeat"),
        (report.updates, "update"),
        (report.rejected, "rejected record"),
    ];
    let totals = always.into_iter().chain(if_any.into_iter().filter(|&(count, _)| count > 0));
    totals.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(", ")
}

pub fn id_lengths(report: &Report) -> String {
    let lengths = report.id_bytes;
    let [min, max, median] = [lengths.min, lengths.max, lengths.median].map(grouped);
    if min == max {
        return format!("Id length: {}", counted(lengths.max, "byte"));
    }
    format!("Id length: {min} to {max} bytes, median {median}, mean {:.1}", lengths.mean)
}

pub fn stored_key(stored: &StoredKey) -> String {
    let fields: Vec<String> = stored.fields.iter().map(|field| quoted(field)).collect();
    let mut text = format!(
        "Stored key in {}: {} with it, {} without, {}",
        fields.join(" and "),
        counted(stored.present, "document"),
        grouped(stored.missing),
        counted(stored.collisions, "collision"),
    );
    if let (Some(bits), Some(expected)) = (stored.bits, stored.expected) {
        text += &format!(" (an ideal hash of {bits} bits: {})", approximate(expected));
    }
    text
}

pub fn observed(row: &Row) -> [String; 9] {
    let absent = || "-".to_owned();
    [
        name(row),
        row.bits.to_string(),
        grouped(row.collisions),
        approximate(row.expected),
        row.ratio.map_or_else(absent, approximate),
        if row.p_value < 1e-300 { "<1e-300".to_owned() } else { approximate(row.p_value) },
        row.ids_before_first_collision.map_or_else(absent, grouped),
        format!("{:.0}", row.nanoseconds_per_id),
        row.verdict.to_string(),
    ]
}

pub fn projected_title(report: &Report) -> String {
    format!("At {}, with an ideal hash of the same width", counted(report.projected_ids, "id"))
}

pub fn projected_headings(report: &Report) -> [String; 4] {
    ["hasher", "expected", "odds of any", &safe_for(report)].map(str::to_owned)
}

pub fn safe_for(report: &Report) -> String {
    format!("safe for {}", counted(report.judged_at_ids, "id"))
}

pub fn projected(row: &Row) -> [String; 4] {
    [
        name(row),
        approximate(row.projected.expected),
        approximate(row.projected.odds_of_any),
        objection(row).map_or_else(|| "yes".to_owned(), |reason| format!("no: {reason}")),
    ]
}

/// Why a row is not safe.
pub fn objection(row: &Row) -> Option<&'static str> {
    if row.safe {
        None
    } else if !row.portable {
        Some("it differs by platform")
    } else if row.verdict == Verdict::WorseThanChance {
        Some("it is worse than chance")
    } else if row.collisions > 0 {
        Some("it collides already")
    } else {
        Some("too few bits")
    }
}

pub fn colliding(report: &Report) -> impl Iterator<Item = &Row> {
    report.hashers.iter().filter(|row| row.collisions > 0)
}
