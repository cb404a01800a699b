//! A comparison's report as text.

use std::path::Path;

use tiebreak::{
    diff::{Example, Finding, Repairs, Report, Sums},
    text::{counted, grouped, quoted},
};

use crate::ui::terminal::visible;

pub fn report(report: &Report, ids_only: bool) -> String {
    let mut lines = Vec::new();
    let lists = [
        (Finding::Missing, &report.missing),
        (Finding::Extra, &report.extra),
        (Finding::Different, &report.different),
        (Finding::Repeated, &report.repeated),
    ];
    for (finding, ids) in lists {
        let examples = report.examples.iter().filter(|example| example.finding == finding);
        let shown = examples.clone().count() as u64;
        lines.extend(examples.map(example));
        if shown > 0 && ids.len() > shown {
            lines.push(format!(
                "{finding}: {} more, which --json lists",
                grouped(ids.len() - shown)
            ));
        }
    }
    if report.settled > 0 {
        let settled = counted(report.settled, "id");
        lines.push(format!("{settled} differed at first, but not when looked up again"));
    }
    lines.push(summary(report, ids_only));
    lines.join("\n")
}

fn example(example: &Example) -> String {
    let mut line = format!("{}: {}", example.finding, quoted(&example.id));
    if let Some(routing) = &example.routing {
        line += &format!(" with the routing {}", quoted(routing));
    }
    if let Some(difference) = &example.difference {
        let [a, b] = [&difference.a, &difference.b]
            .map(|value| visible(value.as_deref().unwrap_or("absent")));
        line += &format!(", in {}: {a} in A, {b} in B", visible(&difference.field));
    } else if example.copies.iter().any(|&copies| copies > 1) {
        let [a, b] = example.copies.map(grouped);
        line += &format!(", of which A has {a} and B has {b}");
    }
    line
}

fn summary(report: &Report, ids_only: bool) -> String {
    let mut counts = vec![format!("{} the same", grouped(report.same))];
    if !report.agree {
        counts.push(format!("{} missing from B", grouped(report.missing.len())));
        counts.push(format!("{} extra in B", grouped(report.extra.len())));
        if !ids_only {
            counts.push(format!("{} different", grouped(report.different.len())));
        }
    }
    if !report.repeated.is_empty() {
        counts.push(format!("{} repeated", counted(report.repeated.len(), "id")));
    }
    if report.rejected > 0 {
        counts.push(format!("{} rejected", counted(report.rejected, "record")));
    }
    let subject = if ids_only { "the ids of A and B" } else { "A and B" };
    let verdict = if report.agree { "agree" } else { "do not agree" };
    format!("{subject} {verdict}: {}", counts.join(", "))
}

pub fn sums(sums: &Sums) -> String {
    if sums.ranges_read == sums.ranges {
        return "no range of the key was ruled out by its sums, so every id was read".to_owned();
    }
    format!(
        "compared sums in {} of the key, and read the ids in {}; the chance of a miss is below \
         1e{}, provided that each document has the key of its own id, as the {} checked do \
         (--no-sums does not rely on that)",
        counted(sums.ranges, "range"),
        grouped(sums.ranges_read),
        sums.miss_chance.log10().ceil(),
        grouped(sums.keys_checked),
    )
}

pub fn repairs(repairs: &Repairs, path: &Path) -> String {
    let (writes, deletes) = (counted(repairs.writes, "write"), counted(repairs.deletes, "delete"));
    let mut text = format!("{} has {writes} and {deletes}", path.display());
    if repairs.need_deletes > 0 {
        text += &format!(
            "; it takes --delete to remove {}",
            counted(repairs.need_deletes, "more difference")
        );
    }
    if repairs.ambiguous > 0 {
        text += &format!(
            "; it leaves out {} among repeated ids, where an action could hit the wrong copy; \
             compare their indices one by one, or correct them by hand",
            counted(repairs.ambiguous, "difference")
        );
    }
    text
}
