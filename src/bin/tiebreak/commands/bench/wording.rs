//! The words and cells that the terminal and the page share.

use tiebreak::{
    cluster::bench::{End, Latency, Measured, Method, Report},
    text::{counted, grouped},
};

pub const SUMMARY_HEADINGS: [&str; 9] = [
    "method", "pages", "p50 ms", "p99 ms", "max ms", "returned", "skipped", "repeated", "ended at",
];
pub const DEPTH_HEADINGS: [&str; 6] = ["method", "pages", "p50 ms", "p99 ms", "max ms", "depth"];

pub fn scope(report: &Report) -> String {
    let matches = counted(report.matches, "document");
    let covered = if report.documents >= report.matches {
        counted(report.documents, "document")
    } else {
        format!("the first {} of {matches}", grouped(report.documents))
    };
    format!("{covered}, {} a page, on {}", grouped(report.size), report.server)
}

pub fn unsettled(report: &Report) -> Option<String> {
    (report.unsettled > 0).then(|| {
        format!(
            "{} changed or moved out of reach during the run; no method is charged with those",
            counted(report.unsettled, "document")
        )
    })
}

pub fn summary(row: &Measured) -> [String; 9] {
    let [pages, p50, p99, max] = latency(row.latency);
    let [returned, skipped, repeated] = [row.returned, row.skipped, row.repeated].map(grouped);
    let end = match row.end {
        End::LastPage => "last page",
        End::TimeLimit => "--time-limit",
        End::ResultWindow => "max_result_window",
        End::Error => "server error",
        _ => "depth",
    };
    [row.method.to_string(), pages, p50, p99, max, returned, skipped, repeated, end.to_owned()]
}

pub fn by_depth(report: &Report) -> impl Iterator<Item = [String; 6]> {
    report.methods.iter().flat_map(|row| {
        row.by_depth.iter().map(|band| {
            let [pages, p50, p99, max] = latency(band.latency);
            let depth = format!("{} to {}", grouped(band.from), grouped(band.to));
            [row.method.to_string(), pages, p50, p99, max, depth]
        })
    })
}

/// What the method sent.
pub fn meaning(row: &Measured) -> String {
    let tiebreaker = row.tiebreaker.join(", ");
    let sent = match row.method {
        Method::FromSize => "from and size".to_owned(),
        Method::Scroll => "a sorted scroll".to_owned(),
        Method::PointInTime => format!("search_after in a point in time, with {tiebreaker}"),
        _ if tiebreaker.is_empty() => "search_after on the sort alone".to_owned(),
        _ => format!("search_after with {tiebreaker}"),
    };
    match &row.error {
        Some(error) => format!("{sent}, which failed: {error}"),
        None => sent,
    }
}

/// Adds to each reason the flag or command that makes the method available.
pub fn add_advice(report: &mut Report) {
    for row in &mut report.unavailable {
        match row.method {
            method if method.cost() == Some(&row.reason) => {
                row.reason += &format!("; ask for it with --with {method}");
            }
            Method::Field if row.reason == "no unique field is named" => {
                row.reason = "name a unique field with --tiebreaker".to_owned();
            }
            Method::Key if row.reason.ends_with("no key") => {
                row.reason += "; run tiebreak backfill"
            }
            _ => {}
        }
    }
}

fn latency(Latency { pages, p50_ms, p99_ms, max_ms, .. }: Latency) -> [String; 4] {
    let [p50, p99, max] = [p50_ms, p99_ms, max_ms].map(|time| format!("{time:.1}"));
    [grouped(pages), p50, p99, max]
}
