//! The ids themselves: those that repeat, and those that collide.

use tiebreak::{
    Report,
    analyser::{Collision, Location, RepeatedId},
    text::{counted, grouped, quoted},
};

use crate::{
    commands::report::wording,
    html,
    html::{Element, element, note, paragraph, verbatim},
    ui::findings,
};

pub fn section(report: &Report, has_one_input: bool) -> Element {
    let place = |location: &Location| match has_one_input {
        true => format!("line {}", location.line),
        false => location.to_string(),
    };
    let repeats = (!report.repeat_examples.is_empty()).then(|| {
        let examples = report.repeat_examples.iter().map(|repeated| repeat(repeated, place));
        card("Most repeated ids".to_owned(), examples)
    });
    let collisions =
        wording::colliding(report).filter(|row| !row.largest_groups.is_empty()).map(|row| {
            let examples = row.largest_groups.iter().map(|collision| group(collision, place));
            card(format!("{}: largest groups", wording::name(row)), examples)
        });
    let cards: Vec<Element> = repeats.into_iter().chain(collisions).collect();
    let introduction = match (report.has_findings(), cards.is_empty()) {
        (false, _) => "No id repeats or collides, so there are none to show.",
        (true, true) => "None were asked for.",
        (true, false) => {
            "Ids are in quotes, with a backslash before what could not otherwise be seen, and very \
             long ones are cut short."
        }
    };
    html::section("examples", "Examples")
        .with(paragraph(introduction))
        .with(element("div").class("cards").with_all(cards))
}

fn card(heading: String, examples: impl Iterator<Item = Element>) -> Element {
    let list = element("ul").class("examples").with_all(examples);
    element("div").class("card").with(element("h3").with(heading)).with(list)
}

fn repeat(repeated: &RepeatedId, place: impl Fn(&Location) -> String) -> Element {
    let places = findings::first_of(repeated.count, repeated.locations.iter().map(place), "; ");
    element("li")
        .with(member(&repeated.id, format!("{} times", grouped(repeated.count))))
        .with(note(places))
}

fn group(collision: &Collision, place: impl Fn(&Location) -> String) -> Element {
    let members = collision.ids.iter().map(|one| member(&one.id, place(&one.location)));
    let unnamed = collision.size.saturating_sub(collision.ids.len() as u64);
    let rest = (unnamed > 0).then(|| note(format!("and {}", counted(unnamed, "more id"))));
    element("li").with_all(members).with_all(rest)
}

fn member(id: &str, remark: String) -> Element {
    paragraph(verbatim(&quoted(id))).class("member").with(" ").with(element("small").with(remark))
}
