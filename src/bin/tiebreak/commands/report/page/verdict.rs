//! What to do, and which hashers are safe.

use tiebreak::{
    Layout, Report,
    analyser::{NextStep, Row},
    text::{counted, quoted},
};

use crate::{
    commands::report::wording,
    html::{Element, element, note, paragraph, verbatim},
};

pub fn section(report: &Report, next_command: Option<&str>) -> Element {
    let default_key = report.row(Layout::Pair.as_str());
    let (tone, heading) = match report.advice.next {
        NextStep::Stamp if default_key.is_some_and(|row| !row.safe) => {
            ("stop", format!("Even the default key is not {}", wording::safe_for(report)))
        }
        NextStep::Nothing => ("go", "Every document has a key".to_owned()),
        NextStep::ReplaceKey => ("stop", "The stored key has too few bits".to_owned()),
        NextStep::RepairKeys => ("stop", "Documents share a stored key".to_owned()),
        NextStep::Stamp => ("go", "Use the default key".to_owned()),
        NextStep::MakeIdsUnique => (
            "stop",
            format!("The ids are not unique: {}", counted(report.repeated_ids, "repeated id")),
        ),
        _ => ("stop", "There are no ids to judge".to_owned()),
    };
    let rejected = (report.rejected > 0).then(|| {
        let records = counted(report.rejected, "rejected record");
        paragraph(format!("This report leaves out {records}.")).class("bad")
    });
    let most_repeated = report.repeat_examples.first().map(|repeated| {
        paragraph("The most repeated is ")
            .with(verbatim(&quoted(&repeated.id)))
            .with(format!(", in {}. See Examples, below.", counted(repeated.count, "record")))
    });
    let command = next_command.map(|command| {
        paragraph(element("span").with("Run next: "))
            .class("command")
            .with(element("code").with(command))
    });
    let advice = element("div")
        .class(format!("advice {tone}"))
        .with(element("h2").with(heading))
        .with(paragraph(report.advice.text.as_str()))
        .with_all(
            report.stored.as_ref().map(|key| paragraph(format!("{}.", wording::stored_key(key)))),
        )
        .with_all(most_repeated)
        .with_all(rejected)
        .with_all(command);
    let section = element("section").attribute("id", "verdict").with(advice);
    if report.distinct_ids == 0 {
        return section;
    }
    section.with(element("div").class("safety").with(safe(report)).with(not_safe(report))).with(
        note(
            "A collision gives two ids one sort key, and paging with search_after can then skip a \
         document. Safe means no collision here, and odds of any below one in a million at that \
         size. That holds against chance; only sha256 also holds against crafted ids. A row marked \
         (key) is a sha256 key as it is stored: a pair of numbers, which is the default, or a \
         single one.",
        ),
    )
}

fn safe(report: &Report) -> Element {
    let rows: Vec<&Row> = report.hashers.iter().filter(|row| row.safe).collect();
    let condition = if report.repeats > 0 { ", once they are unique" } else { "" };
    let heading = format!("✓ {}{condition}", capitalised(&wording::safe_for(report)));
    card("safe", "good", heading).with(chips(&rows))
}

fn not_safe(report: &Report) -> Element {
    let mut by_reason: Vec<(&str, Vec<&Row>)> = Vec::new();
    for row in &report.hashers {
        let Some(reason) = wording::objection(row) else { continue };
        match by_reason.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, rows)) => rows.push(row),
            None => by_reason.push((reason, vec![row])),
        }
    }
    let reasons = by_reason.iter().map(|(reason, rows)| {
        element("div").class("reason").with(note(capitalised(reason))).with(chips(rows))
    });
    card("not-safe", "bad", format!("✗ Not {}", wording::safe_for(report)))
        .with_all(reasons)
        .with_all(by_reason.is_empty().then(|| chips(&[])))
}

fn card(id: &str, tone: &str, heading: String) -> Element {
    element("div").attribute("id", id).class("card").with(element("h3").class(tone).with(heading))
}

fn chips(rows: &[&Row]) -> Element {
    if rows.is_empty() {
        return note("None of those tested.");
    }
    element("ul").class("chips").with_all(rows.iter().map(|row| {
        let width = element("small").with(format!(" {} bits", row.bits));
        element("li").with(wording::name(row)).with(width)
    }))
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
