//! A report in two sentences.

use serde::Serialize;

use super::{Row, Verdict, chance};
use crate::{
    Scheme,
    text::{approximate, counted, grouped},
};

/// What to make of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// One or two plain sentences.
    pub text: String,
    /// What to do next.
    pub next: NextStep,
}

/// What [`Advice`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NextStep {
    /// There were no ids.
    FindIds,
    /// Ids repeat, so they need another field, or the copies must go.
    MakeIdsUnique,
    /// Stamp with the default key.
    Stamp,
}

impl Advice {
    pub(super) fn new(distinct_ids: u64, repeats: u64, judged_at_ids: u64, rows: &[Row]) -> Self {
        if distinct_ids == 0 {
            return Self {
                text: "The input is empty, so it says nothing about any hasher.".to_owned(),
                next: NextStep::FindIds,
            };
        }
        if repeats > 0 {
            let text = format!(
                "An earlier id comes again in {}, and no hash can tell equal ids apart. Remove the copies, or add a field that makes the id unique.",
                counted(repeats, "record")
            );
            return Self { text, next: NextStep::MakeIdsUnique };
        }
        let (now, later) = (counted(distinct_ids, "id"), counted(judged_at_ids, "id"));
        let odds =
            approximate(chance::odds_of_any_collision(judged_at_ids, Scheme::default().key_bits()));
        let text = format!(
            "{}. Use the default key, a sha256 pair: its odds of any collision at {later} are {odds}.",
            finding(rows, &now, judged_at_ids)
        );
        Self { text, next: NextStep::Stamp }
    }
}

fn finding(rows: &[Row], these_ids: &str, judged_at_ids: u64) -> String {
    let named = |test: fn(&Row) -> bool| -> Vec<&str> {
        rows.iter().filter(|row| test(row)).map(|row| row.name.as_str()).collect()
    };
    let colliding = named(|row| row.collisions > 0);
    let worse = named(|row| row.verdict == Verdict::WorseThanChance);
    let lucky = named(|row| row.collisions == 0 && row.bits <= 32);
    let later = grouped(judged_at_ids);
    if colliding.is_empty() {
        let widest_unsafe =
            rows.iter().filter(|row| row.portable && !row.safe).map(|row| row.bits).max();
        return match widest_unsafe {
            Some(bits) => format!(
                "Nothing collides on these {these_ids} yet, but a hash of {bits} bits or fewer is not safe at {later}"
            ),
            None => format!("Nothing collides on these {these_ids}"),
        };
    }
    let mut text =
        format!("On these {these_ids} there are already collisions under {}", listed(&colliding));
    if worse == colliding {
        text += ", more than chance explains";
    } else if !worse.is_empty() {
        text += &format!(", and more than chance explains under {}", listed(&worse));
    }
    if !lucky.is_empty() {
        text += &format!(
            "; 32 bits are too few for {later} ids, so having none yet does not clear {}",
            listed(&lucky)
        );
    }
    text
}

fn listed(names: &[&str]) -> String {
    match names {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}
